// What to colour in each language. These patterns are only for display: the policy uses the plugins' real parsers.
// A token that can span lines also ends at the end of the text, so that an edit never changes a token that ends before its line.

/** @typedef {{pattern: RegExp, indent: string}} Grammar The pattern has a named group for each kind of token. */

const quoted = /"(?:\\[^]|[^"\\\n])*"?|'(?:\\[^]|[^'\\\n])*'?/;
const longQuoted = /"(?:\\[^]|[^"\\])*"?/;
const slashComment = /\/\/.*|\/\*[^]*?(?:\*\/|$)/;
const number = /\b\d\w*(?:\.\d\w*)?/;
const call = /\b[A-Za-z_]\w*(?=!?\()/;
const type = /\b[A-Z]\w*/;

/** @param {string} list */
const words = (list) => new RegExp(`(?<![\\w$.-])(?:${list.trim().split(/\s+/).join("|")})\\b`);

/**
 * @param {string} indent
 * @param {Record<string, RegExp[]>} kinds The first that matches wins.
 * @returns {Grammar}
 */
function grammar(indent, kinds) {
  const groups = Object.entries(kinds).map(([kind, patterns]) => `(?<${kind}>${patterns.map(({ source }) => source).join("|")})`);
  return { pattern: new RegExp(groups.join("|"), "g"), indent };
}

/** @param {string} moreKeywords */
const script = (moreKeywords) => grammar("  ", {
  comment: [slashComment],
  string: [quoted, /`(?:\\[^]|[^`\\])*`?/, /(?<=[(,=:!&|?] ?)\/(?:\\.|[^/\\\n])+\/[a-z]*/],
  keyword: [words(`async await break case catch class const continue default delete do else export extends finally for from function
    if import in instanceof let new of return static super switch this throw try typeof var void while yield ${moreKeywords}`)],
  constant: [number, words("true false null undefined NaN Infinity")],
  call: [call],
  type: [type],
});

/** @param {string} keywords Those beyond what C, C++ and Java share. */
const cFamily = (keywords) => grammar("    ", {
  comment: [slashComment],
  string: [quoted, /(?<=#include ?)<[^>\n]*>/],
  keyword: [/#[a-z]+/, words(`break case const continue default do else enum for goto if return static switch volatile while ${keywords}`)],
  constant: [number, words("true false null nullptr NULL")],
  call: [call],
  type: [words("auto bool boolean byte char double float int long short signed unsigned var void"), type],
});

const grammars = new Map(Object.entries({
  python: grammar("    ", {
    comment: [/#.*/],
    string: [/"""[^]*?(?:"""|$)|'''[^]*?(?:'''|$)/, quoted, /\b[rRbBfFtT]{1,2}(?=["'])/],
    keyword: [words(`and as assert async await break class continue def del elif else except finally for from global if import in is
      lambda nonlocal not or pass raise return try while with yield`)],
    constant: [number, words("True False None")],
    call: [call, /@[\w.]+/],
    type: [type],
  }),
  javascript: script(""),
  typescript: script("abstract as declare enum implements interface keyof namespace private protected public readonly satisfies type"),
  bash: grammar("  ", {
    comment: [/(?<!\S)#.*/],
    string: [/\\./, longQuoted, /'[^']*'?/],
    keyword: [words("case do done elif else esac exit export fi for function if in local return select then until while")],
    constant: [/\$(?:\w+|\{[^}\n]*\}?|[@*#?$!])/],
    call: [words("cd echo eval exec printf read set shift source test trap unset wait")],
  }),
  go: grammar("\t", {
    comment: [slashComment],
    string: [quoted, /`[^`]*`?/],
    keyword: [words(`break case chan const continue default defer else fallthrough for func go goto if import interface map package
      range return select struct switch type var`)],
    constant: [number, words("true false nil iota")],
    call: [call],
    type: [words("any bool byte error float32 float64 rune string u?int\\d*"), type],
  }),
  c: cFamily("extern inline sizeof struct typedef union"),
  cpp: cFamily(`catch class constexpr delete extern friend inline namespace new operator override private protected public sizeof struct
    template this throw try typedef typename union using virtual`),
  java: cFamily(`abstract assert catch class extends final finally implements import instanceof interface new package private protected
    public record super synchronized this throw throws try yield`),
  rust: grammar("    ", {
    comment: [slashComment],
    string: [/\br#+"[^]*?(?:"#+|$)|\br"[^"]*"?/, longQuoted, /'(?:\\.[^'\n]{0,8}|[^'\\\n])'/],
    keyword: [words(`as async await break const continue crate dyn else enum extern fn for if impl in let loop match mod move mut pub
      ref return self static struct super trait type unsafe use where while`)],
    constant: [number, words("true false"), /'\w+/],
    call: [call, /\b\w+!(?=[[{])/],
    type: [words("bool char str f32 f64 [iu](?:\\d+|size)"), type],
  }),
}));

const plain = grammar("  ", { nothing: [/^(?!)/] });

/** @param {string} language */
export const grammarOf = (language) => grammars.get(language) ?? plain;
