// The API's JSON, as far as the console reads it.

/** @typedef {{name: string, caller: string, user?: string, roles: string[]}} Me */
/** @typedef {{frontend: string, name: string, user?: string}} Caller */
/** @typedef {{capability: string, symbol: string, line: number, column: number, file?: string}} Finding */
/** @typedef {{message: string, line: number, column: number, file?: string}} SyntaxProblem */
/** @typedef {{path: string, content: string, encoding?: string}} ReturnedFile */
/** @typedef {{path: string, content: string, encoding: "base64"}} RequestFile */
/** @typedef {{mime_type: string, data: string}} Output */
/** @typedef {{path?: string, bytes: number, text?: string, partial?: boolean}} Preview */
/** @typedef {{memory_bytes?: number, disk_bytes?: number, mounts?: {from: string, path: string, mode?: string}[], from?: string[], workdir?: string}} Box */
/** @typedef {Box & {timeout_seconds: number, cpu_seconds?: number, environment?: string, packages?: string[], compiler_options?: string[], reaches: string[]}} Scope */
/** @typedef {{stdin: string, expected_output?: string}} Case */
/** @typedef {{code: string, stdin?: string, args?: string, files?: string, packages?: string[]}} Source */
/** @typedef {{path: string, type: "file" | "folder" | "link", bytes: number}} FileEntry */
/** @typedef {{id: string, created: string, folders: string[], changes: Change[]}} ChangeSet */
/** @typedef {{status: string, message: string, approval_id?: string, remaining_id?: string}} ApplyResult */
/** @typedef {{title: string, artifact_type: string, language: string, content: string}} Fields */
/** @typedef {Fields & {id: string, revision: number, updated_at: string}} Artifact */

/**
 * @typedef {object} RunOptions
 * @property {number} timeout
 * @property {number} [memory]
 * @property {string} [environment]
 * @property {string[]} packages
 * @property {{from: string, mode: string}[]} [mounts]
 * @property {string} [workdir]
 * @property {string} [stdin]
 * @property {string} [session]
 * @property {boolean} [last_value]
 * @property {Case[]} [cases]
 * @property {RequestFile[]} [files]
 */

/**
 * @typedef {object} Overview
 * @property {string} mode
 * @property {{name: string, problem?: string}} backend
 * @property {{name: string, aliases?: string[], problem?: string}[]} languages
 * @property {{timeout_seconds: number, max_timeout_seconds: number, memory_bytes: number, max_memory_bytes: number, disk_bytes: number, input_bytes: number}} limits
 * @property {boolean} [remote_sessions]
 * @property {{folder: string}[]} [shares]
 * @property {{name: string, description?: string, default?: boolean}[] | null} environments
 */

/**
 * @typedef {object} Verdict
 * @property {"allow" | "ask" | "deny"} verdict
 * @property {string} language
 * @property {string[]} reasons
 * @property {string[]} warnings
 * @property {Finding[]} findings
 * @property {SyntaxProblem[]} syntax_errors
 * @typedef {Verdict & Scope} Assessment
 */

/**
 * @typedef {object} Result
 * @property {string} id
 * @property {string} status
 * @property {number} exit_code
 * @property {string} stdout
 * @property {string} stderr
 * @property {boolean} truncated
 * @property {string} [message]
 * @property {ReturnedFile[]} files
 * @property {Output[]} outputs
 * @property {number} duration_ms
 * @property {number} cpu_ms
 * @property {number} peak_memory_bytes
 * @property {string} language
 * @property {CaseResult[]} [cases]
 * @property {string} [changes_id]
 */

/**
 * @typedef {Pick<Result, "status" | "stdout" | "stderr" | "truncated" | "message" | "duration_ms" | "peak_memory_bytes">} Ending
 * @typedef {Ending & {name?: string, passed?: boolean, difference?: string}} CaseResult
 */

/**
 * @typedef {object} Run
 * @property {string} id
 * @property {"queued" | "pending_approval" | "running" | "finished"} state
 * @property {string} language
 * @property {string} [title]
 * @property {string} [excerpt]
 * @property {string} [session]
 * @property {string} [inputs]
 * @property {string} [installing]
 * @property {number} [memory_bytes]
 * @property {string} [approval_id]
 * @property {string} created_at
 * @property {string} [status]
 */

/**
 * @typedef {object} ApprovalRequest
 * @property {string} id
 * @property {"pending" | "approved" | "denied" | "withdrawn" | "expired" | "used"} status
 * @property {{by?: string, reason: string, at: string}} [last_change]
 * @property {string} [decided_by]
 * @property {boolean} waiting
 * @property {string} [filename]
 * @property {number} [output_bytes]
 * @property {number} [processes]
 * @property {boolean} [terminal]
 * @property {Caller} caller
 * @property {string} created
 * @property {string} expires
 * @property {string} [title]
 * @property {string} language
 * @property {string[]} reasons
 * @property {Finding[]} findings
 * @property {string[]} [args]
 * @property {string} [session]
 * @property {string} [code]
 * @property {string} [excerpt]
 * @property {Preview} [stdin]
 * @property {boolean} [stdin_stream]
 * @property {{args?: string[], stdin: Preview}[]} [cases]
 * @property {Preview[]} [files]
 * @property {ChangeSummary} [changes]
 * @typedef {ApprovalRequest & Scope} Approval
 */

/**
 * @typedef {{path: string, kind: string}} Change
 * @typedef {object} ChangeSummary
 * @property {string} id
 * @property {string[]} [folders]
 * @property {Change[]} [paths]
 * @property {Change[]} [protected]
 * @property {number} [more]
 * @property {boolean} [partial_diff]
 */

/**
 * @typedef {object} AuditRecord
 * @property {string} timestamp
 * @property {string} event
 * @property {string} tool
 * @property {boolean} allowed
 * @property {string} reason
 * @property {string} [verdict]
 * @property {boolean} [flagged]
 * @property {string} frontend
 * @property {string} [caller]
 * @property {string} [user]
 * @property {string} [language]
 * @property {string} [subject]
 * @property {string} [outcome]
 * @property {string} [run_id]
 * @property {string} [approval_id]
 * @property {string} [approval_status]
 * @property {string} [approver]
 */

export {};
