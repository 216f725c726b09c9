package: api
output: ../api/routes.gen.go
generate: {fiber-server: true}
additional-imports: [{package: sluice/openapi, alias: .}]
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
  additional-initialisms: [USD, MS, CSV, OIDC]
