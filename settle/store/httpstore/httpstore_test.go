package httpstore_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/fsclock/fsclock/settle/store"
	"github.com/fsclock/fsclock/settle/store/httpstore"
	"github.com/fsclock/fsclock/settle/store/storetest"
)

var (
	key   = store.Key{1}
	entry = store.Entry{Record: []byte(`{"ok":true}`), Pure: true}
	large = bytes.Repeat([]byte("0123456789abcdef"), 1<<14)
)

func serve(t testing.TB, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// open is patient unless told otherwise, so that a busy machine fails no test.
func open(t testing.TB, url string, opts httpstore.Options) *httpstore.Store {
	t.Helper()
	if opts.Timeout == 0 {
		opts.Timeout = time.Minute
	}
	remote, err := httpstore.New(url, opts)
	if err != nil {
		t.Fatal(err)
	}
	return remote
}

func putBlob(t testing.TB, remote store.Store, data []byte) error {
	return remote.PutBlob(t.Context(), store.BlobOf(data), func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(data)), nil
	})
}

func readBlob(t testing.TB, remote store.Store, data []byte) error {
	content, err := remote.OpenBlob(t.Context(), store.BlobOf(data))
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(io.Discard, content)
	return err
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestConformsOnBazelRemotesRules(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Store {
		return open(t, serve(t, newBazelRemote())+"/team/", httpstore.Options{})
	}, storetest.Options{})
}

func TestConformsOverHTTP2WithAPrivateAuthority(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Store {
		server := httptest.NewUnstartedServer(newBazelRemote())
		server.EnableHTTP2 = true
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		server.StartTLS()
		t.Cleanup(server.Close)
		if _, err := open(t, server.URL, httpstore.Options{TLS: &tls.Config{RootCAs: x509.NewCertPool()}}).Get(t.Context(), key); err == nil || store.IsMiss(err) {
			t.Errorf("Get from a server that we have no reason to trust = %v", err)
		}
		authority := x509.NewCertPool()
		authority.AddCert(server.Certificate())
		return open(t, server.URL, httpstore.Options{TLS: &tls.Config{RootCAs: authority}})
	}, storetest.Options{})
}

func TestStoredFormIsStable(t *testing.T) {
	golden, err := os.ReadFile("testdata/entry.json")
	must(t, err)
	want := store.Entry{Record: entry.Record, Blobs: []store.Blob{store.BlobOf([]byte("out"))}, Pure: true}
	remote := open(t, serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if want := "/my%20team/ac/" + key.String(); r.RequestURI != want {
			t.Errorf("asked for %s, want %s", r.RequestURI, want)
		}
		if sent, _ := io.ReadAll(r.Body); r.Method == http.MethodPut && !bytes.Equal(sent, bytes.TrimSpace(golden)) {
			t.Errorf("sent\n%s\nwant\n%s", sent, golden)
		}
		w.Write(golden)
	}))+"/my team/", httpstore.Options{})
	must(t, remote.Put(t.Context(), key, want))
	if got, err := remote.Get(t.Context(), key); err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("Get = %v, %v; want %v", got, err, want)
	}
}

func TestServerKnowsWhichBlobsAnEntryNeeds(t *testing.T) {
	remote := open(t, serve(t, newBazelRemote()), httpstore.Options{})
	must(t, remote.Put(t.Context(), key, store.Entry{Record: entry.Record, Blobs: []store.Blob{store.BlobOf(large)}}))
	if _, err := remote.Get(t.Context(), key); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("Get without the blob = %v, want ErrNotFound", err)
	}
	must(t, putBlob(t, remote, large))
	_, err := remote.Get(t.Context(), key)
	must(t, err)
}

func TestLargeBlobIsSentOnceUnlessItProvesDamaged(t *testing.T) {
	server := newBazelRemote()
	remote := open(t, serve(t, server), httpstore.Options{})
	must(t, putBlob(t, remote, large))
	must(t, putBlob(t, remote, large))
	if got, want := server.takeRequests(), "HEAD cas, PUT cas, HEAD cas"; got != want {
		t.Errorf("requests: %s; want %s", got, want)
	}

	server.mu.Lock()
	server.blobs[store.BlobOf(large).Sum.String()][7]++
	server.mu.Unlock()
	if err := readBlob(t, remote, large); !errors.Is(err, store.ErrCorrupt) {
		t.Fatalf("reading a damaged blob = %v, want ErrCorrupt", err)
	}
	must(t, putBlob(t, remote, large))
	must(t, readBlob(t, remote, large))
}

func TestReadOnlySendsNoWrite(t *testing.T) {
	server := newBazelRemote()
	remote := open(t, serve(t, server), httpstore.Options{ReadOnly: true})
	for _, err := range []error{remote.Put(t.Context(), key, entry), putBlob(t, remote, large)} {
		if !errors.Is(err, store.ErrReadOnly) {
			t.Errorf("write = %v, want ErrReadOnly", err)
		}
	}
	remote.Get(t.Context(), key)
	if got := server.takeRequests(); got != "GET ac" {
		t.Errorf("requests: %s; want only the read", got)
	}
}

func TestBadEntryIsAMissAndSparesTheServer(t *testing.T) {
	golden, err := os.ReadFile("testdata/entry.json")
	must(t, err)
	for name, reply := range map[string]string{
		"empty":         "",
		"a web page":    "<html>Sign in</html>",
		"Bazel's own":   `{"exitCode":1,"stdoutRaw":"aGk="}`,
		"truncated":     string(golden[:len(golden)/2]),
		"another key's": string(golden),
		"oversized":     "",
	} {
		remote := open(t, serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if name == "oversized" {
				w.Header().Set("Content-Length", strconv.FormatInt(1<<50, 10))
			}
			io.WriteString(w, reply)
		})), httpstore.Options{})
		for range 2 {
			if _, err := remote.Get(t.Context(), store.Key{2}); !errors.Is(err, store.ErrCorrupt) {
				t.Errorf("%s: Get = %v, want ErrCorrupt", name, err)
			}
		}
	}
}

func TestCredentialsAreSent(t *testing.T) {
	for _, test := range []struct{ userinfo, token, want string }{
		{"", "", ""},
		{"", "t0ken\r\n", "Bearer t0ken"},
		{"ci:p%2Fw@", "", "Basic Y2k6cC93"},
	} {
		url := serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			if got := r.Header.Get("Authorization"); got != test.want {
				t.Errorf("Authorization: %q, want %q", got, test.want)
			}
		}))
		url = strings.Replace(url, "//", "//"+test.userinfo, 1)
		must(t, open(t, url, httpstore.Options{Token: test.token}).Put(t.Context(), key, entry))
	}
}

func TestBadAddressIsRefusedWithoutQuotingIt(t *testing.T) {
	for _, test := range []struct{ url, token string }{
		{"ci:secret@127.0.0.1", ""},
		{"ftp://ci:secret@127.0.0.1", ""},
		{"http://ci:secret@", ""},
		{"http://ci:secret/x@127.0.0.1", ""},
		{"http://ci:12/secret@127.0.0.1", ""},
		{"http://ci:12#secret@127.0.0.1", ""},
		{"http://ci:secret%zz@127.0.0.1", ""},
		{"http://127.0.0.1/?token=secret", ""},
		{"http://ci:secret@127.0.0.1", "secret"},
		{"http://127.0.0.1", "secret\r\nX-Other: 1"},
	} {
		_, err := httpstore.New(test.url, httpstore.Options{Token: test.token})
		if err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("New(%q, token %q) = %v", test.url, test.token, err)
		}
	}
}
