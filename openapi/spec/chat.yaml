paths:
  /models:
    get:
      operationId: listOwnModels
      summary: List the models that the caller may use
      tags: [Chat]
      x-roles: [person, key]
      responses:
        "200": {description: The models, content: {application/json: {schema: {$ref: "#/components/schemas/ModelList"}}}}

  /chat/completions:
    post:
      operationId: completeChatAsPerson
      summary: "`/v1/chat/completions`, for a signed-in person"
      tags: [Chat]
      x-roles: [person]
      requestBody:
        required: true
        content: {application/json: {schema: {type: object}}}
      responses:
        "200":
          description: The answer, in OpenAI's format
          content: {application/json: {schema: {type: object}}, text/event-stream: {schema: {type: string}}}

components:
  schemas:
    ModelList:
      type: object
      required: [object, data]
      properties:
        object: {$ref: "#/components/schemas/ListObject"}
        data: {type: array, items: {$ref: "#/components/schemas/Model"}}
    Model:
      type: object
      description: OpenAI's model object, with members of our own.
      required: [id, object, created, owned_by]
      properties:
        id: {type: string}
        object: {type: string}
        created: {type: integer, format: int64}
        owned_by: {type: string}
        description: {type: string, x-go-type-skip-optional-pointer: true}
        context_tokens: {type: integer, x-go-type-skip-optional-pointer: true}
