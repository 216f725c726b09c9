paths:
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
