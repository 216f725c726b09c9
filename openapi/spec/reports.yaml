paths:
  /admin/tenants/{slug}/usage:
    parameters: [{$ref: "#/components/parameters/Slug"}]
    get:
      operationId: getTenantUsage
      summary: A tenant's use this month, and what it holds now
      tags: [Usage]
      x-roles: [operator, read_only_operator, tenant_admin]
      responses:
        "200": {description: The usage, content: {application/json: {schema: {type: object}}}}

  /admin/requests/{id}:
    get:
      operationId: getRequest
      summary: An admitted request's record
      tags: [Usage]
      x-roles: [operator, read_only_operator]
      parameters: [{name: id, in: path, required: true, schema: {type: string}}]
      responses:
        "200": {description: The record, content: {application/json: {schema: {type: object}}}}
