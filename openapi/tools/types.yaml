package: openapi
output: types.gen.go
generate: {models: true}
compatibility: {always-prefix-enum-values: true}
output-options:
  skip-prune: true
  name-normalizer: ToCamelCaseWithInitialisms
  additional-initialisms: [USD, MS, CSV, OIDC]
