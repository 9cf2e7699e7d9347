//go:build unix

package httpstore_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fsclock/fsclock/settle/store"
	"github.com/fsclock/fsclock/settle/store/httpstore"
	"github.com/fsclock/fsclock/settle/store/storetest"
)

const nginxConfig = `
daemon off;
%s
pid nginx.pid;
events {}
http {
    access_log off;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    client_body_temp_path temp;
    %s
}
`

// documentedServer returns the server block that the manual tells users to paste.
func documentedServer(t testing.TB) string {
	page, err := os.ReadFile("../../../docs/remote-caches.md")
	must(t, err)
	_, rest, found := strings.Cut(string(page), "```nginx")
	block, _, _ := strings.Cut(rest, "```")
	if !found || !strings.Contains(block, "listen 8080") {
		t.Fatal("docs/remote-caches.md has no nginx block that listens on 8080")
	}
	return block
}

// startNginx serves a new folder on loopback. User ci, password pw, may write.
// The edits are pairs of old and new text for the configuration.
func startNginx(t testing.TB, edits ...string) (address string) {
	binary, err := exec.LookPath("nginx")
	if err != nil {
		binary, err = exec.LookPath("/usr/sbin/nginx")
	}
	if err != nil {
		t.Skip("nginx is not installed")
	}
	reserved, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	address = reserved.Addr().String()
	reserved.Close()

	dir := t.TempDir()
	edits = append(edits, "listen 8080", "listen "+address, "/var/cache/settle", dir, "/etc/nginx", dir)
	server := strings.NewReplacer(edits...).Replace(documentedServer(t))
	must(t, os.WriteFile(filepath.Join(dir, "nginx.conf"), fmt.Appendf(nil, nginxConfig, workerUser(t), server), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "settle.htpasswd"), []byte("ci:{PLAIN}pw\n"), 0o600))

	errorLog := filepath.Join(dir, "error.log")
	nginx := exec.Command(binary, "-p", dir, "-c", "nginx.conf", "-e", errorLog)
	must(t, nginx.Start())
	exited := make(chan struct{})
	go func() {
		nginx.Wait()
		close(exited)
	}()
	t.Cleanup(func() {
		nginx.Process.Signal(syscall.SIGTERM)
		<-exited
	})
	// nginx writes its pid file once it is listening.
	for {
		if _, err := os.Stat(filepath.Join(dir, "nginx.pid")); err == nil {
			return address
		}
		select {
		case <-exited:
			log, _ := os.ReadFile(errorLog)
			t.Fatalf("nginx did not start:\n%s", log)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// workerUser keeps root's nginx from becoming a user that can't enter the test's folder.
func workerUser(t testing.TB) string {
	if os.Getuid() != 0 {
		return ""
	}
	group, err := user.LookupGroupId("0")
	must(t, err)
	return "user root " + group.Name + ";"
}

func TestNginxConforms(t *testing.T) {
	address := startNginx(t)
	storetest.Run(t, func(t *testing.T) store.Store {
		prefix := strings.ReplaceAll(t.Name(), "/", "-")
		return open(t, "http://ci:pw@"+address+"/"+prefix, httpstore.Options{})
	}, storetest.Options{})
}

func TestNginxSecondCheckoutHits(t *testing.T) {
	address := startNginx(t)
	checkSecondCheckoutHits(t, "http://ci:pw@"+address+"/project", "http://"+address+"/project")
}

func TestNginxLetsAnyoneReadAndOnlyItsUsersWrite(t *testing.T) {
	address := startNginx(t)
	must(t, open(t, "http://ci:pw@"+address, httpstore.Options{}).Put(t.Context(), key, entry))
	for _, userinfo := range []string{"", "ci:wrong@"} {
		remote := open(t, "http://"+userinfo+address, httpstore.Options{})
		if err := remote.Put(t.Context(), key, entry); err == nil || !strings.Contains(err.Error(), "401") {
			t.Errorf("Put as %q = %v, want a 401", userinfo, err)
		}
		_, err := remote.Get(t.Context(), key)
		must(t, err)
	}
}

func TestNginxSizeLimitIsNamed(t *testing.T) {
	address := startNginx(t, "client_max_body_size 0", "client_max_body_size 1k")
	remote := open(t, "http://ci:pw@"+address, httpstore.Options{})
	if err := putBlob(t, remote, large); err == nil || !strings.Contains(err.Error(), "client_max_body_size") {
		t.Errorf("PutBlob = %v, want advice on the limit", err)
	}
	if err := readBlob(t, remote, large); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("OpenBlob = %v, want ErrNotFound", err)
	}
}

func BenchmarkNginxGet(b *testing.B) {
	remote := open(b, "http://ci:pw@"+startNginx(b), httpstore.Options{})
	must(b, remote.Put(b.Context(), key, entry))
	b.SetParallelism(8)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if _, err := remote.Get(b.Context(), key); err != nil {
				b.Error(err)
			}
		}
	})
}
