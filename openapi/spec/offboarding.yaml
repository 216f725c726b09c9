paths:
  /admin/tenants/{slug}/export:
    parameters: [{$ref: "#/components/parameters/Slug"}]
    get:
      operationId: exportTenant
      summary: Download a tenant's settings, keys, people, audit entries, usage and requests
      description: It has no conversation text, secrets or password hashes.
      tags: [Tenants]
      x-roles: [operator, read_only_operator, tenant_admin]
      responses:
        "200": {description: A zip file, content: {application/zip: {schema: {type: string, format: binary}}}}

  /admin/tenants/{slug}:
    parameters: [{$ref: "#/components/parameters/Slug"}]
    delete:
      operationId: eraseTenant
      summary: Erase a tenant, with its people, keys, conversations and usage
      description: Its running requests are cancelled. This cannot be undone, so export it and bill it first.
      tags: [Tenants]
      x-roles: [operator]
      parameters:
        - {name: confirm, in: query, required: true, schema: {type: string}, description: The slug again.}
      responses:
        "202": {description: "The tenant is gone, and the last of its usage is being removed in the background"}
        "204": {description: All of it is gone}
