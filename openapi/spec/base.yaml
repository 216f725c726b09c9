openapi: 3.0.3
info:
  title: Sluice
  version: "1"
  description: |
    Sluice's own API. The OpenAI-compatible routes under `/v1` are described by OpenAI's reference.

    Each operation's `x-roles` says who may call it. To a tenant admin, other tenants and all that is theirs look missing.
    Unknown members and unknown query parameters are refused. Times are UTC, and money is an exact decimal number of US dollars.
servers: [{url: /api/v1}]

paths:
  /openapi.json:
    get:
      operationId: getOpenAPI
      summary: This document
      tags: [Reference]
      x-roles: [anyone]
      responses:
        "200": {description: The document, content: {application/json: {schema: {type: object}}}}

components:
  securitySchemes:
    session:
      type: apiKey
      in: cookie
      name: sluice_session
      description: "A signed-in person. A request that changes anything also needs the header `X-Sluice-Web: 1`."
    adminToken: {type: http, scheme: bearer, description: "`SLUICE_ADMIN_TOKEN`, which acts as an operator."}
    key: {type: http, scheme: bearer, description: "A tenant's key. It may also come as `x-api-key`."}

  parameters:
    Slug: {name: slug, in: path, required: true, schema: {type: string}, description: The tenant}
    ID: {name: id, in: path, required: true, schema: {type: string, format: uuid}}
    TenantFilter:
      name: tenant
      in: query
      schema: {type: string}
      description: Only this tenant. A tenant admin gets their own in any case.

  schemas:
    Money:
      type: number
      description: US dollars, to a billionth.
      x-go-type: money.Amount
      x-go-type-import: {path: sluice/internal/money}
    ListObject: {type: string, enum: [list]}
    Role:
      type: string
      enum: [operator, read_only_operator, tenant_admin, member]
    ProblemBody:
      type: object
      required: [error]
      properties:
        error: {$ref: "#/components/schemas/Problem"}
    Problem:
      type: object
      required: [message, type, code, param, reason, source, retryable, retry_after_ms, partial_output, request_id]
      properties:
        message: {type: string}
        type: {type: string}
        code: {type: string, description: "OpenAI's word, where it has one."}
        param: {type: string, nullable: true, description: The member or parameter at fault.}
        reason: {type: string, description: "Finer than `code`, and stable."}
        source: {type: string, description: "Whose doing it is: `request`, `tenant`, `provider` or `gateway`."}
        limit_scope: {type: string, description: "Whose limit refused the request: `tenant`, `key` or `person`."}
        tenants:
          type: array
          items: {$ref: "#/components/schemas/TenantName"}
          description: With `choose_tenant`, those in which the password is right.
          x-go-type-skip-optional-pointer: true
        retryable: {type: boolean}
        retry_after_ms: {type: integer, format: int64, nullable: true}
        partial_output: {type: boolean}
        request_id: {type: string}
