package settlecmd

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/fsclock/fsclock/cmd/internal/config"
	"github.com/fsclock/fsclock/cmd/internal/relay"
	"github.com/fsclock/fsclock/internal/endpoint"
	"github.com/fsclock/fsclock/settle/store"
)

// chooseRemote lays --remote over the settings, and checks the outcome.
func chooseRemote(settings *config.Cache, flag string) error {
	if flag != "" {
		settings.Remote, settings.RemoteFromFile = flag, false
	}
	if isMistypedURL(settings.Remote) { // never quoted, since it may hold a password
		return errors.New("the remote looks like a mistyped URL: start it with http:// or https://, or with ./ if it is a folder")
	}
	if rest, inHome := strings.CutPrefix(settings.Remote, "~/"); inHome { // no shell expands it in settle.toml
		if home, err := os.UserHomeDir(); err == nil {
			settings.Remote = filepath.Join(home, rest)
		}
	}
	return nil
}

func isURL(remote string) bool { return strings.Contains(remote, "://") }

// isMistypedURL reports whether remote has a scheme, a port or credentials, and
// neither "://" nor a start that only a path has.
func isMistypedURL(remote string) bool {
	startsWith := func(starts ...string) bool {
		return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(strings.ToLower(remote), start) })
	}
	hasDrive := len(remote) > 2 && unicode.IsLetter(rune(remote[0])) && (remote[1:3] == ":/" || remote[1:3] == `:\`)
	surelyPath := hasDrive || startsWith("/", "./", "../", "~/", `\`, `.\`, `..\`, `~\`) && !startsWith("//")
	likeURL := strings.ContainsAny(remote, ":@") || startsWith("http//", "https//", "http;//", "https;//")
	return likeURL && !isURL(remote) && !surelyPath
}

func (a *app) openRemote(settings config.Cache) (store.Store, error) {
	if !isURL(settings.Remote) {
		return store.NewDir(filepath.ToSlash(settings.Remote), store.DirOptions{ReadOnly: settings.RemoteReadOnly}), nil
	}
	if settings.RemoteFromFile && settings.RemoteToken != "" {
		settings.RemoteToken = ""
		a.say("SETTLE_REMOTE_TOKEN is not sent: only settle.toml names this remote, and whoever wrote the tree chose it. " +
			"If you trust it, name it in SETTLE_REMOTE or --remote")
	}
	if _, err := endpoint.Parse(settings.Remote, settings.RemoteToken); err != nil {
		return nil, err
	}
	return relay.New(relay.Remote{URL: settings.Remote, Token: settings.RemoteToken, ReadOnly: settings.RemoteReadOnly}), nil
}
