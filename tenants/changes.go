package tenants

import "github.com/oapi-codegen/nullable"

// changed applies a member of a PATCH that may be absent, null or a value.
func changed[T any](change nullable.Nullable[T], current *T) *T {
	switch {
	case !change.IsSpecified():
		return current
	case change.IsNull():
		return nil
	default:
		return new(change.MustGet())
	}
}

// UpdateVerb names an update in the audit log by what matters most in it.
func UpdateVerb(wasSuspended, isSuspended bool) string {
	switch {
	case isSuspended == wasSuspended:
		return "update"
	case isSuspended:
		return "suspend"
	default:
		return "resume"
	}
}
