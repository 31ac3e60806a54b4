package config

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRecentIsNeverOlderThanTheLatestLoad(t *testing.T) {
	source, err := Open(Overrides{Home: t.TempDir()})
	require.NoError(t, err)
	forks := func() bool {
		config, err := source.Recent()
		require.NoError(t, err)
		return config.PoolFork
	}
	require.True(t, forks())

	require.NoError(t, os.WriteFile(source.Path(), []byte("[pool]\nfork = false"), 0o600))
	_, err = source.Load()
	require.NoError(t, err)
	assert.False(t, forks())

	require.NoError(t, os.WriteFile(source.Path(), []byte("[pool]\nfork = true\n\n"), 0o600))
	time.Sleep(recentTime)
	assert.True(t, forks(), "a change was not seen without a load")

	require.NoError(t, os.WriteFile(source.Path(), []byte("[pool]\nfork = perhaps\n\n"), 0o600))
	_, err = source.Load()
	require.Error(t, err)
	_, err = source.Recent()
	assert.Error(t, err)
}
