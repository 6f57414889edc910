package azure

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/cloudlock-cli/cloudlock/internal/cause"
	"github.com/cloudlock-cli/cloudlock/providers/internal/setting"
)

// An account is a storage account and the secret, if any, that opens it.
type account struct {
	name string
	url  *url.URL // without a query
	// At most one of key and sas is set.
	key, sas string
	// keySetting says where key came from.
	keySetting string
}

const connectionVariable = "AZURE_STORAGE_CONNECTION_STRING"

// resolveAccount applies cfg, then the environment. A secret in the environment
// is used only for the account that it belongs to.
func resolveAccount(cfg Config) (account, error) {
	var a account
	if cfg.Endpoint != "" {
		var err error
		if a, err = parseAccountURL(cfg.Endpoint, cfg.Container); err != nil {
			return a, setting.Errorf(cause.Endpoint, "the endpoint %w", err)
		}
	}
	a.name = cmp.Or(a.name, cfg.Account)
	if a.sas == "" {
		a.key, a.keySetting = cfg.Key, "accessKey"
	}

	if text := os.Getenv(connectionVariable); text != "" && a.key == "" && a.sas == "" {
		c, err := parseConnectionString(text, cfg.Container)
		if err != nil {
			return a, fmt.Errorf("%s %w", connectionVariable, err)
		}
		sameName := a.name != "" && a.name == c.name
		switch {
		case a.url == nil && (a.name == "" || sameName):
			a = c
		case a.url != nil && (sameName || *a.url == *c.url):
			c.url = a.url
			a = c
		}
	}

	named := os.Getenv("AZURE_STORAGE_ACCOUNT")
	a.name = cmp.Or(a.name, named)
	if a.key == "" && a.sas == "" && (named == "" || named == a.name) {
		a.key, a.keySetting = cmp.Or(os.Getenv("AZURE_STORAGE_KEY"), os.Getenv("AZURE_STORAGE_ACCOUNT_KEY")), "AZURE_STORAGE_KEY"
		if a.key == "" {
			a.sas = strings.TrimPrefix(strings.TrimSpace(os.Getenv("AZURE_STORAGE_SAS_TOKEN")), "?")
		}
	}

	_, sasErr := url.ParseQuery(a.sas)
	switch {
	case a.name == "" && (a.url == nil || a.key != ""):
		return a, setting.Errorf(cause.Endpoint, "no storage account is named: set the endpoint to https://ACCOUNT.blob.core.windows.net, or give its name in accessId or AZURE_STORAGE_ACCOUNT")
	case a.name != "" && !setting.IsName(a.name, ""):
		return a, errors.New("the storage account's name (from the endpoint, accessId or AZURE_STORAGE_ACCOUNT) may hold only letters and digits")
	case sasErr != nil:
		return a, errors.New("the shared access signature is not a URL query: copy it again, as sv=…&sig=…")
	case a.url == nil:
		a.url = &url.URL{Scheme: "https", Host: strings.ToLower(a.name) + ".blob.core.windows.net"}
	}
	return a, nil
}

// parseAccountURL reads https://ACCOUNT.blob.SUFFIX, an emulator's
// http://HOST/ACCOUNT, or a custom domain. Each may go on to name the container,
// as a container's SAS URL does.
func parseAccountURL(text, container string) (account, error) {
	u, err := setting.ParseEndpoint(text)
	if err != nil {
		return account{}, err
	}
	a := account{url: u, sas: u.RawQuery}
	u.RawQuery = ""
	rest := strings.TrimPrefix(u.Path, "/")
	u.Path = ""
	if label, domain, _ := strings.Cut(u.Hostname(), "."); strings.Contains("."+domain, ".blob.") {
		// A routing preference gives the account a second host.
		a.name = strings.TrimSuffix(strings.TrimSuffix(label, "-internetrouting"), "-microsoftrouting")
	} else if rest != "" && (rest != container || setting.IsBareHost(u.Hostname())) {
		a.name, rest, _ = strings.Cut(rest, "/")
		u.Path = "/" + a.name
	}
	if rest != "" && rest != container {
		return account{}, errors.New("must be the account's URL, such as https://ACCOUNT.blob.core.windows.net: the container is given as the bucket")
	}
	return a, nil
}

// developmentStorage is what UseDevelopmentStorage=true stands for. The key is
// the emulator's, which Microsoft publishes.
const developmentStorage = "BlobEndpoint=http://127.0.0.1:10000/devstoreaccount1;AccountName=devstoreaccount1;" +
	"AccountKey=Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw=="

// parseConnectionString is needed because the SDK's parser is internal, and its
// only public use hides the account's address and name.
func parseConnectionString(text, container string) (account, error) {
	fields := map[string]string{}
	for field := range strings.SplitSeq(text, ";") {
		name, value, _ := strings.Cut(strings.TrimSpace(field), "=")
		fields[strings.ToLower(name)] = value
	}
	if strings.EqualFold(fields["usedevelopmentstorage"], "true") {
		return parseConnectionString(developmentStorage, container)
	}
	name, endpoint := fields["accountname"], fields["blobendpoint"]
	if endpoint == "" {
		if name == "" {
			return account{}, errors.New("has neither AccountName nor BlobEndpoint: copy it again from the account's access keys")
		}
		endpoint = cmp.Or(fields["defaultendpointsprotocol"], "https") + "://" + name + ".blob." + cmp.Or(fields["endpointsuffix"], "core.windows.net")
	}
	a, err := parseAccountURL(endpoint, container)
	if err != nil {
		return a, fmt.Errorf("gives an endpoint that %w", err)
	}
	a.name = cmp.Or(name, a.name)
	if a.sas = cmp.Or(strings.TrimPrefix(fields["sharedaccesssignature"], "?"), a.sas); a.sas == "" {
		a.key, a.keySetting = fields["accountkey"], "the AccountKey in "+connectionVariable
	}
	return a, nil
}
