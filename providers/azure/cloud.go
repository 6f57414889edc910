package azure

import (
	"os"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
)

// An azureCloud is one of the separate installations of Azure. A token for storage has the
// same audience in all of them, but each has its own authority, and its own audience for
// the assertions that are traded for tokens.
type azureCloud struct {
	// domains end the names of its storage accounts and of its authority.
	domains []string
	// configuration is zero where the SDK's choice stands.
	configuration cloud.Configuration
	// audiences are tried in order. A federated credential may name any audience, so one
	// in a sovereign cloud may have been given the global cloud's.
	audiences []string
}

const globalAudience = "api://AzureADTokenExchange"

var sovereignClouds = []azureCloud{
	{[]string{".usgovcloudapi.net", ".microsoftonline.us"}, cloud.AzureGovernment, []string{globalAudience + "USGov", globalAudience}},
	{[]string{".chinacloudapi.cn", ".microsoftonline.cn"}, cloud.AzureChina, []string{globalAudience + "China", globalAudience}},
}

// cloudOf goes by the account's host or, for a custom domain, by $AZURE_AUTHORITY_HOST.
func cloudOf(accountHost string) azureCloud {
	authority := strings.TrimRight(strings.ToLower(os.Getenv("AZURE_AUTHORITY_HOST")), "/")
	for _, c := range sovereignClouds {
		if slices.ContainsFunc(c.domains, func(domain string) bool {
			return strings.HasSuffix(accountHost, domain) || strings.HasSuffix(authority, domain)
		}) {
			if authority != "" {
				c.configuration = cloud.Configuration{} // the user's authority wins
			}
			return c
		}
	}
	return azureCloud{audiences: []string{globalAudience}}
}
