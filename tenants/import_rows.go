package tenants

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sluice/internal/field"
	"sluice/internal/money"
	"sluice/internal/sheet"
	"sluice/openapi"
)

// importRow is a row of a file, as far as it can be read without the database.
type importRow struct {
	openapi.ImportRow
	// derived is true if the slug was made from the name.
	derived  bool
	planCell string
	limits   openapi.LimitChanges
	tenantID int64 // 0 for a new tenant
}

var (
	listSeparator = regexp.MustCompile(`[,;|\n]`)
	totalsRow     = regexp.MustCompile(`^(?i)(?:(?:grand |sub)?totals?|sum):?$`)
)

// fail notes a fault. problem goes on from the column's name.
func (row *importRow) fail(column, problem string) {
	row.Errors = append(row.Errors, openapi.ImportError{Column: column, Message: strings.TrimSpace(column + " " + problem)})
}

func readImportRows(table []sheet.Row, decimalMark rune) (rows []*importRow) {
	kinds := new(Limits).fields()
	decimalMark = cmp.Or(decimalMark, sheet.DecimalMark(func(yield func(string) bool) {
		for _, cells := range table {
			for i, name := range limitNames {
				if _, isList := kinds[i].(*[]string); !isList && !yield(cells.Cells[name]) {
					return
				}
			}
		}
	}))
	firstWith := map[string]int{}
	for _, cells := range table {
		row := &importRow{planCell: cells.Cells["plan"], limits: openapi.LimitChanges{}, ImportRow: openapi.ImportRow{
			Row: cells.Number, Slug: cells.Cells["slug"], Name: cells.Cells["name"], Changes: []openapi.ImportChange{}, Errors: []openapi.ImportError{},
		}}
		rows = append(rows, row)
		if cells.Problem != "" {
			row.planCell = ""
			row.fail("", cells.Problem)
			continue
		}
		row.readIdentity()
		if first, repeated := firstWith[row.Slug]; repeated {
			row.fail("slug", fmt.Sprintf("%s is also that of row %d", row.Slug, first))
		} else if len(row.Errors) == 0 {
			firstWith[row.Slug] = row.Row
		}
		for i, name := range limitNames {
			if cell := cells.Cells[name]; cell != "" {
				row.readLimit(name, kinds[i], cell, decimalMark)
			}
		}
	}
	return rows
}

func (row *importRow) readIdentity() {
	check := func(err error, cell string) {
		if invalid, ok := errors.AsType[*field.Error](err); ok {
			row.fail(invalid.Name, fmt.Sprintf("%.70q %s", cell, invalid.Problem))
		}
	}
	if row.Name != "" {
		check(field.CheckName("name", row.Name), row.Name)
	}
	if row.Slug != "" {
		check(CheckSlug(row.Slug), row.Slug)
		return
	}
	switch slug, ok := SlugFrom(row.Name); {
	case row.Name == "":
		row.fail("slug", "is blank, and so is the name")
	case totalsRow.MatchString(row.Name):
		row.fail("slug", fmt.Sprintf("is blank, and %q looks like a row of totals; delete the row, or fill it in", row.Name))
	case !ok:
		row.fail("slug", fmt.Sprintf("is blank, and none can be made of the name %.70q; fill it in", row.Name))
	default:
		row.Slug, row.derived = slug, true
	}
}

// readLimit turns a cell into the JSON that the API would take. like is the limit's type.
func (row *importRow) readLimit(name string, like any, cell string, decimalMark rune) {
	_, isList := like.(*[]string)
	_, inDollars := like.(**money.Amount)
	var value json.RawMessage
	switch word := strings.ToLower(cell); {
	case word == "unlimited":
		value = json.RawMessage(unlimited)
	case word == "inherit":
		value = json.RawMessage(inherit)
	case isList && (word == "blocked" || word == "0"):
		value = json.RawMessage("[]")
	case isList:
		names := listSeparator.Split(cell, -1)
		for i := range names {
			names[i] = strings.TrimSpace(names[i])
		}
		value, _ = json.Marshal(slices.DeleteFunc(names, func(name string) bool { return name == "" })) // plain data
	case word == "blocked":
		value = json.RawMessage("0")
	default:
		number, err := sheet.Number(cell, decimalMark, inDollars)
		if err != nil {
			hint := ""
			if !strings.ContainsAny(cell, "0123456789") {
				hint = "; write a number, unlimited, blocked or inherit, or leave it blank"
			}
			row.fail(name, fmt.Sprintf("%.60q %v%s", cell, err, hint))
			row.Errors[len(row.Errors)-1].AmbiguousNumber = errors.Is(err, sheet.ErrAmbiguous)
			return
		}
		value = json.RawMessage(number)
	}
	if _, problem := parseLimit(like, value); problem != "" && string(value) != inherit {
		problem, _, _ = strings.Cut(problem, ", null") // the rest is about JSON
		row.fail(name, fmt.Sprintf("%.60q %s", cell, problem))
		return
	}
	row.limits[name] = value
}
