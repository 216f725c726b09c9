// Command bundle joins the parts in spec/ into openapi.json. Run it in the openapi folder.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
)

type object = map[string]any

func main() {
	if err := bundle("spec/*.yaml", "openapi.json"); err != nil {
		log.Fatal(err)
	}
}

func bundle(pattern, target string) error {
	names, err := filepath.Glob(pattern)
	if err != nil {
		return err
	}
	document := object{}
	for _, name := range names {
		if err := addPart(document, name); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	for path, item := range document["paths"].(object) {
		for _, member := range item.(object) {
			if operation, ok := member.(object); ok {
				complete(operation, path)
			}
		}
	}
	text, err := json.MarshalIndent(document, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(target, append(text, '\n'), 0o644)
}

func addPart(document object, name string) error {
	text, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	var part object
	if err := yaml.Unmarshal(text, &part); err != nil {
		return err
	}
	return merge(document, part, "")
}

// merge refuses to let two parts define one operation or one component.
func merge(into, part object, at string) error {
	for name, value := range part {
		existing, taken := into[name].(object)
		members, isObject := value.(object)
		switch {
		case into[name] == nil:
			into[name] = value
		case name == "parameters" && !isObject: // parts that share a path each state its parameters
		case taken && isObject && strings.Count(at, " ") < 2:
			if err := merge(existing, members, at+" "+name); err != nil {
				return err
			}
		default:
			return fmt.Errorf("another part defines%s %s", at, name)
		}
	}
	return nil
}

// complete adds what follows from x-roles, and the response that every operation can give.
func complete(operation object, path string) {
	roles, _ := operation["x-roles"].([]any)
	security := []object{}
	offer := func(scheme string, applies bool) {
		if applies {
			security = append(security, object{scheme: []string{}})
		}
	}
	offer("session", slices.ContainsFunc(roles, func(role any) bool { return role != "anyone" && role != "key" }))
	offer("adminToken", strings.HasPrefix(path, "/admin/"))
	offer("key", slices.Contains(roles, "key"))
	operation["security"] = security
	operation["responses"].(object)["default"] = object{
		"description": "An error",
		"content":     object{"application/json": object{"schema": object{"$ref": "#/components/schemas/ProblemBody"}}},
	}
}
