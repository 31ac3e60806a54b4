package cluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// requireAccess shows that the right flags get code run, and that the doctor explains each wrong set.
func requireAccess(t *testing.T, broker *rig.NATS, a *rig.Account, right []string, wrong map[string][]string) {
	broker.Start(t)
	a.StartWorker(t, right...)
	c := cluster{Server: a.Serve(t, right...)}
	assert.Equal(t, "1\n", c.stdout(t, rig.Bash("echo 1")))
	for why, flags := range wrong {
		out := a.CLI(t, append([]string{"doctor"}, flags...)...)
		assert.Equal(t, 1, out.ExitCode, why)
		assert.Regexp(t, "(?i)FAILED.*no connection to NATS.*("+why+")", out.Stdout)
		assert.NotContains(t, out.Stdout+out.Stderr, "canary")
	}
}

func TestPassword(t *testing.T) {
	t.Parallel()
	broker := rig.NewNATS(t)
	broker.Config = `authorization { user: sandbox, password: "right-canary" }`
	as := func(password string) []string {
		return []string{"--nats", strings.Replace(broker.URL, "//", "//sandbox:"+password+"@", 1)}
	}
	requireAccess(t, broker, machine(t, ""), as("right-canary"), map[string][]string{"authorization": as("wrong-canary")})
}

func TestCredentialsAndTLS(t *testing.T) {
	t.Parallel()
	broker, a := rig.NewNATS(t), machine(t, "")
	certificate, key := selfSigned(t, a, "ours", broker.IP)
	stranger, _ := selfSigned(t, a, "stranger", broker.IP)
	trust, credentials := operator(t)
	broker.Config = trust + fmt.Sprintf("tls { cert_file: %[1]q, key_file: %q, ca_file: %[1]q, verify: true, timeout: 30 }\nauthorization { timeout: 30 }", certificate, key)
	url, ca := []string{"--nats", broker.URL}, []string{"--nats-ca", certificate}
	own := []string{"--nats-cert", certificate, "--nats-key", key}
	// As an editor on Windows saves it.
	user := []string{"--nats-creds", a.Write(t, a.Home+"/user.creds", "\ufeff"+strings.ReplaceAll(credentials, "\n", "\r\n"))}
	requireAccess(t, broker, a, slices.Concat(url, ca, own, user), map[string][]string{
		"authorization":     slices.Concat(url, ca, own),
		"unknown authority": slices.Concat(url, []string{"--nats-ca", stranger}, own, user),
		"tls":               slices.Concat(url, ca, user),
	})
}

// selfSigned saves a certificate that is its own authority, for a server or a client.
func selfSigned(t *testing.T, a *rig.Account, name string, ip net.IP) (certificate, key string) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), IPAddresses: []net.IP{ip}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	template.Subject.CommonName = name
	signed, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	require.NoError(t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	save := func(suffix, kind string, der []byte) string {
		return a.Write(t, a.Home+"/"+name+suffix, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	return save(".pem", "CERTIFICATE", signed), save(".key", "PRIVATE KEY", secret)
}

// operator gives a server's config with one account that has JetStream, and the credentials of a user of it.
func operator(t *testing.T) (config, credentials string) {
	identity := func(kind nkeys.PrefixByte) (nkeys.KeyPair, string) {
		pair, err := nkeys.CreatePair(kind)
		require.NoError(t, err)
		public, err := pair.PublicKey()
		require.NoError(t, err)
		return pair, public
	}
	sign := func(claims jwt.Claims, by nkeys.KeyPair) string {
		token, err := claims.Encode(by)
		require.NoError(t, err)
		return token
	}
	operatorKey, operatorID := identity(nkeys.PrefixByteOperator)
	_, systemID := identity(nkeys.PrefixByteAccount)
	accountKey, accountID := identity(nkeys.PrefixByteAccount)
	userKey, userID := identity(nkeys.PrefixByteUser)

	account := jwt.NewAccountClaims(accountID)
	account.Limits.JetStreamLimits = jwt.JetStreamLimits{DiskStorage: jwt.NoLimit, Streams: jwt.NoLimit, Consumer: jwt.NoLimit}
	seed, err := userKey.Seed()
	require.NoError(t, err)
	file, err := jwt.FormatUserConfig(sign(jwt.NewUserClaims(userID), accountKey), seed)
	require.NoError(t, err)
	return fmt.Sprintf("operator: %q\nsystem_account: %q\nresolver: MEMORY\nresolver_preload { %[2]s: %[3]q, %s: %q }\n",
		sign(jwt.NewOperatorClaims(operatorID), operatorKey), systemID, sign(jwt.NewAccountClaims(systemID), operatorKey),
		accountID, sign(account, operatorKey)), string(file)
}
