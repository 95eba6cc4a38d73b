package live

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"

	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/shardarium/shardarium/internal/mongoerr"
)

// uriLike matches a URI of any scheme, a mistyped one of MongoDB's, and user:password@host without a scheme.
var uriLike = regexp.MustCompile(`(?is)://|^\W*mongo(db)?(\+srv)?:|:.*@`)

// IsURI reports whether an argument is meant as a URI, well formed or not, and so must not be shown.
// The name of a file that exists never is.
func IsURI(argument string) bool {
	if !uriLike.MatchString(argument) {
		return false
	}
	_, err := os.Stat(argument)
	return err != nil
}

// Hide replaces, in a message, each of a command line's arguments that is a URI.
// It is for messages from code that does not know to keep them secret, such as a parser of flags.
func Hide(message string, arguments []string) string {
	for _, argument := range arguments {
		if strings.HasPrefix(argument, "--") {
			_, argument, _ = strings.Cut(argument, "=")
		}
		if strings.HasPrefix(argument, "{") || !IsURI(argument) { // a key or a zone may hold any text
			continue
		}
		quoted := strconv.Quote(argument)
		message = strings.NewReplacer(argument, "<URI>", quoted[1:len(quoted)-1], "<URI>").Replace(message)
	}
	return message
}

// applyURI reads a URI into the settings, and returns its database.
// The driver's errors quote parts of a malformed URI, which may be parts of the password, so none is passed on.
func applyURI(settings *options.ClientOptions, uri string) (database string, err error) {
	uri = strings.TrimSpace(uri)
	scheme, rest, _ := strings.Cut(uri, "://")
	if scheme != "mongodb" && scheme != "mongodb+srv" {
		return "", malformed("it must begin with mongodb:// or mongodb+srv://")
	}
	if _, afterCredential, found := strings.Cut(rest, "@"); found {
		rest = afterCredential
	}
	address, parameters, _ := strings.Cut(rest, "?")
	firstName, _, _ := strings.Cut(parameters, "=")
	if strings.Contains(address, "@") || strings.Contains(firstName, "@") {
		// The driver would take the middle of the password for a host, and look it up.
		return "", malformed("an @ in the user's name or the password must be written as %40")
	}
	if err := settings.ApplyURI(uri).Validate(); err != nil {
		return "", malformed(causeOf(err))
	}
	_, database, _ = strings.Cut(address, "/")
	return database, nil
}

func malformed(cause string) error {
	return mongoerr.New(mongoerr.FailedToParse,
		"the URI cannot be used (and is not shown, as it may hold a password): %s", cause)
}

func causeOf(err error) string {
	if _, isLookup := errors.AsType[*net.DNSError](err); isLookup {
		return "DNS has no SRV record for its host; check the host's name"
	}
	if _, isFile := errors.AsType[*fs.PathError](err); isFile {
		return "a TLS file that it names cannot be read"
	}
	return "check its options, and that it has the form mongodb://USER:PASSWORD@HOST:PORT/DATABASE?OPTION=VALUE, " +
		"with any of % : / ? # [ ] @ in the password percent-encoded"
}
