paths:
  /setup:
    post:
      operationId: setUp
      summary: Use the first-run link to create the operator, a tenant and a key
      tags: [Signing in]
      x-roles: [anyone]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Setup"}}}
      responses:
        "201": {description: The operator is signed in, content: {application/json: {schema: {$ref: "#/components/schemas/FirstRun"}}}}

  /session:
    get:
      operationId: getSession
      summary: Say who is signed in, if anyone
      tags: [Signing in]
      x-roles: [anyone]
      responses:
        "200": {description: The visitor, content: {application/json: {schema: {$ref: "#/components/schemas/Visitor"}}}}
    post:
      operationId: signIn
      summary: Sign in with a password
      tags: [Signing in]
      x-roles: [anyone]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Credentials"}}}
      responses:
        "204": {description: The session cookie is set}
    delete:
      operationId: signOut
      summary: Sign out
      tags: [Signing in]
      x-roles: [anyone]
      responses:
        "204": {description: The session has ended}

components:
  schemas:
    Setup:
      type: object
      required: [token, email, password, tenant_name]
      properties:
        token: {type: string}
        email: {type: string}
        password: {type: string}
        tenant_name: {type: string}
    FirstRun:
      type: object
      required: [tenant, key]
      properties:
        tenant: {$ref: "#/components/schemas/Tenant"}
        key: {$ref: "#/components/schemas/IssuedKey"}
    Credentials:
      type: object
      required: [email, password]
      properties:
        email: {type: string}
        password: {type: string}
    Visitor:
      type: object
      required: [session, needs_setup]
      properties:
        session: {nullable: true, allOf: [{$ref: "#/components/schemas/Session"}]}
        needs_setup: {type: boolean}
    Session:
      type: object
      required: [email, role, tenant]
      properties:
        email: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        tenant: {$ref: "#/components/schemas/TenantName"}
    TenantName:
      type: object
      required: [slug, name]
      properties:
        slug: {type: string}
        name: {type: string}
