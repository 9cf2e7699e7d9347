// Package endpoint reads the address of an HTTP remote, and keeps its secrets out of messages.
package endpoint

import (
	"encoding/base64"
	"errors"
	"net/url"
	"strings"
	"unicode"
)

// Endpoint is a server's address, split into what may be printed and what may not.
type Endpoint struct {
	Origin   string // scheme://host:port
	*secrets        // behind a pointer, so that no formatting of a Store reaches them
}

type secrets struct {
	Prefix     string // escaped; empty, or starts with a slash
	AuthScheme string
	Credential string // as it is sent
}

// Parse never quotes its input, nor an error of net/url's, which would.
func Parse(raw, token string) (*Endpoint, error) {
	address, err := url.Parse(strings.TrimSpace(raw))
	// An unescaped / ? or # in a password ends the host early, and the rest would
	// be sent to a host named after the user.
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" ||
		strings.Contains(address.EscapedPath(), "@") || strings.ContainsAny(raw, "?#") {
		return nil, errors.New("the remote's URL is not http[s]://[user:password@]host[:port][/prefix]; " +
			"in a password, write / ? # % and space as %2F %3F %23 %25 and %20")
	}
	e := &Endpoint{
		Origin:  address.Scheme + "://" + address.Host,
		secrets: &secrets{Prefix: strings.TrimRight(address.EscapedPath(), "/")},
	}
	switch token = strings.TrimSpace(token); {
	case token != "" && address.User != nil:
		return nil, errors.New("the remote has both a token and a user in its URL; give one")
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }):
		return nil, errors.New(`the remote's token must be one word of printable ASCII, without "Bearer"`)
	case token != "":
		e.AuthScheme, e.Credential = "Bearer", token
	case address.User != nil:
		password, _ := address.User.Password()
		e.AuthScheme = "Basic"
		e.Credential = base64.StdEncoding.EncodeToString([]byte(address.User.Username() + ":" + password))
	}
	return e, nil
}

// Redact is for net/http's errors, which quote a malformed reply. That reply
// may be an echo of the request.
func (e *Endpoint) Redact(err error) error {
	if e.Credential == "" || !strings.Contains(err.Error(), e.Credential) {
		return err
	}
	return errors.New(strings.ReplaceAll(err.Error(), e.Credential, "[credential]"))
}
