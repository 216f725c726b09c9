package main

import (
	"fmt"

	"sluice/internal/config"
)

func printOIDC(out page, oidc *config.OIDC) {
	if oidc == nil {
		return
	}
	out.wrap("Single sign-on: ", fmt.Sprintf("%s, as the client %s, with sessions of %s. The first match in the claim %s applies:",
		oidc.Issuer, oidc.ClientID, briefly(oidc.SessionLifetime), oidc.GroupsClaim))
	for _, placement := range oidc.Mapping {
		out.line("  %s: %s in %s", placement.Group, placement.Role, placement.Tenant)
	}
}
