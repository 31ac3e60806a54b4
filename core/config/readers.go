package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"sandbox/core"
)

// reader checks one decoded TOML value and stores it.
type reader func(value any) error

// keys are all the keys that a table may have.
type keys map[string]reader

func table(known keys) reader {
	return eachKey(func(key string, value any) error {
		read, ok := known[key]
		if !ok {
			return fmt.Errorf("unknown key: remove it, or use one of %s", strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
		return read(value)
	})
}

// namedTables reads sections whose names the user picks, such as [languages.NAME].
func namedTables[T any](target *map[string]T, known func(*T) keys) reader {
	*target = map[string]T{}
	return eachKey(func(key string, value any) error {
		name := normalName(key)
		if _, taken := (*target)[name]; taken {
			return errors.New("another section has the same name apart from letter case: merge the two")
		}
		var entry T
		err := table(known(&entry))(value)
		(*target)[name] = entry
		return err
	})
}

func eachKey(read func(key string, value any) error) reader {
	return func(value any) error {
		entries, ok := value.(map[string]any)
		if !ok {
			return wrongType(value, "a [section] with keys beneath it")
		}
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if err := read(key, entries[key]); err != nil {
				return wrapKey(key, err)
			}
		}
		return nil
	}
}

func boolean(target *bool) reader {
	return func(value any) error {
		var ok bool
		if *target, ok = value.(bool); !ok {
			return wrongType(value, "true or false, without quotes")
		}
		return nil
	}
}

func integer(target *int, least, most int64) reader {
	return func(value any) error {
		n, ok := value.(int64)
		if !ok {
			return wrongType(value, "a whole number, without quotes")
		}
		*target = int(n)
		return inRange(n, least, most)
	}
}

func text[T any](target *T, parse func(string) (T, error)) reader {
	return func(value any) (err error) {
		written, ok := value.(string)
		if !ok {
			return wrongType(value, "text in quotes")
		}
		*target, err = parse(written)
		return err
	}
}

func list[T any](target *[]T, parse func(string) (T, error)) reader {
	return func(value any) error {
		items, ok := value.([]any)
		if !ok {
			return wrongType(value, `a list, such as ["a", "b"]`)
		}
		*target = make([]T, len(items))
		for i, item := range items {
			if err := text(&(*target)[i], parse)(item); err != nil {
				return err
			}
		}
		return nil
	}
}

func duration(target *time.Duration) reader {
	return quantity(target, core.ParseDuration, `a length of time, such as "30s"`)
}

func size(target *core.Size, least, most core.Size) reader {
	return func(value any) error {
		if err := quantity(target, core.ParseSize, `a size, such as "64MiB"`)(value); err != nil {
			return err
		}
		return inRange(*target, least, most)
	}
}

// orZero lets a plain 0 turn something off.
func orZero[T ~int64](target *T, read reader) reader {
	return func(value any) error {
		if value == int64(0) {
			*target = 0
			return nil
		}
		return read(value)
	}
}

// quantity reads text with a unit, or a plain number.
func quantity[T any](target *T, parse func(string) (T, error), wanted string) reader {
	return func(value any) (err error) {
		switch v := value.(type) {
		case string:
			*target, err = parse(strings.TrimSpace(v))
		case int64:
			*target, err = parse(strconv.FormatInt(v, 10))
		case float64:
			*target, err = parse(strconv.FormatFloat(v, 'f', -1, 64))
		default:
			err = wrongType(value, wanted)
		}
		return err
	}
}

func inRange[T ~int64](n, least, most T) error {
	switch {
	case n < least:
		return fmt.Errorf("%v is too small: write at least %v", n, least)
	case n > most:
		return fmt.Errorf("%v is too large: write at most %v", n, most)
	}
	return nil
}

func wrongType(value any, wanted string) error {
	found := fmt.Sprint(value)
	switch value.(type) {
	case string:
		found = strconv.Quote(found)
	case []any:
		found = "a list"
	case map[string]any:
		found = "a section"
	}
	return fmt.Errorf("%s does not belong here: write %s", found, wanted)
}
