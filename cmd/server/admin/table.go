package admin

import (
	"strings"

	"github.com/mattn/go-runewidth"
)

// column is one of a table's. Figures line up on their decimal point, so that no digit of money need be dropped.
type column struct {
	heading  string
	isFigure bool

	whole, fraction int // the widths so far
}

func words(heading string) *column  { return &column{heading: heading} }
func figure(heading string) *column { return &column{heading: heading, isFigure: true} }

// table can be printed in parts, so a long one needs no more memory than a page. Its columns only ever widen.
type table struct {
	columns []*column
	rows    [][]string
	begun   bool
}

func newTable(columns ...*column) *table { return &table{columns: columns} }

func (t *table) add(cells ...string) {
	for i, c := range t.columns {
		cells[i] = inert(cells[i])
		whole, fraction := c.split(cells[i])
		c.whole, c.fraction = max(c.whole, runewidth.StringWidth(whole)), max(c.fraction, len(fraction))
	}
	t.rows = append(t.rows, cells)
}

// print writes the rows that were added since the last time.
func (t *table) print(p *page) {
	if !t.begun {
		t.begun = true
		t.printLine(p, func(i int) string { return t.columns[i].heading })
	}
	for _, cells := range t.rows {
		t.printLine(p, func(i int) string {
			whole, fraction := t.columns[i].split(cells[i])
			return whole + runewidth.FillRight(fraction, t.columns[i].fraction)
		})
	}
	t.rows = nil
}

func (t *table) printLine(p *page, cell func(column int) string) {
	padded := make([]string, len(t.columns))
	for i, c := range t.columns {
		fill := runewidth.FillRight
		if c.isFigure {
			fill = runewidth.FillLeft
		}
		padded[i] = fill(cell(i), max(c.whole+c.fraction, len(c.heading)))
	}
	p.line("%s", strings.TrimRight(strings.Join(padded, "  "), " "))
}

func (c *column) split(cell string) (whole, fraction string) {
	if point := strings.IndexByte(cell, '.'); c.isFigure && point >= 0 {
		return cell[:point], cell[point:]
	}
	return cell, ""
}
