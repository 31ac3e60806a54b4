package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core/sdk"
)

func TestAnEncodingThatCanHideCodeIsNotInspected(t *testing.T) {
	for source, hides := range map[string]bool{
		"# coding: utf-7\n# +AAo-import pickle\n":                    true,
		"#!/usr/bin/python\n# vim: fileencoding=unicode_escape\nx\n": true,
		"# coding: utf-7\n# coding: utf-8\n":                         true,
		"# -*- coding: UTF-8 -*-\nx\n":                               false,
		"# coding=latin-1\nx\n":                                      false,
		"x = 1\n# coding: utf-7\n":                                   false,
	} {
		facts, err := plugin{}.Inspect(t.Context(), &sdk.InspectRequest{Source: &sdk.File{Content: []byte(source)}})
		require.NoError(t, err)
		assert.Equal(t, hides, facts.GetUninspected() != "", source)
	}
}
