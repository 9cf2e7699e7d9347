package settlecmd

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fsclock/fsclock/cmd/internal/config"
	"github.com/fsclock/fsclock/cmd/internal/relay"
	"github.com/fsclock/fsclock/cmd/internal/relay/httprelay"
	"github.com/fsclock/fsclock/settle/store"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){relay.Program: func() { os.Exit(httprelay.Main()) }})
}

func TestAMistypedURLIsRefusedUnquoted(t *testing.T) {
	for _, remote := range []string{
		"ci:SECRET@host/p", "ci:SECRET/x@host", "SECRET@host", "//ci:SECRET@host", "c:SECRET@host",
		"https:/host/SECRET", "HTTPS//host/SECRET", "http:host/SECRET", "host:8080/SECRET",
	} {
		if err := chooseRemote(new(config.Cache), remote); err == nil || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: %v", remote, err)
		}
	}
	for _, remote := range []string{
		"", "cache", "http/cache", "./a:b@c", "../a@b", "/mnt/a@b", "~/a@b", `C:\cache`, "C:/cache",
		`\\server@SSL\share`, "//server/share", "https://ci:pw@host",
	} {
		if err := chooseRemote(new(config.Cache), remote); err != nil {
			t.Errorf("%s: %v", remote, err)
		}
	}
}

func TestTheTokenGoesOnlyToARemoteThatTheUserNamed(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	root := t.TempDir()
	if err := os.WriteFile(filepath.Join(root, "settle.toml"), []byte("[cache]\nremote = '"+server.URL+"'\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SETTLE_REMOTE_TOKEN", "secret")
	t.Setenv("SETTLE_REMOTE_READ_ONLY", "")
	for _, named := range []struct{ flag, variable string }{{}, {variable: " "}, {flag: server.URL}, {variable: server.URL}} {
		t.Setenv("SETTLE_REMOTE", named.variable)
		loaded, err := config.Load(root)
		if err != nil || chooseRemote(&loaded.Cache, named.flag) != nil {
			t.Fatal(err)
		}
		var said strings.Builder
		remote, err := (&app{stderr: &said}).openRemote(loaded.Cache)
		if err != nil {
			t.Fatal(err)
		}
		defer remote.(*relay.Store).Close()
		err = remote.Put(t.Context(), store.Key{}, store.Entry{Record: []byte("1")})
		want := named.flag == server.URL || named.variable == server.URL
		if sent, explained := err == nil, strings.Count(said.String(), "is not sent") == 1; sent != want || explained == want {
			t.Errorf("%+v: %v, and it said %q", named, err, said.String())
		}
	}
}
