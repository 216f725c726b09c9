package admin

import (
	"context"

	"github.com/google/uuid"

	"sluice/openapi"
)

type override struct {
	tenantArgument `embed:""`
	For            span `required:"" placeholder:"TIME" help:"How long it lasts, such as 1h or 7d."`
	limitFlags     `embed:""`
	Note           string `help:"Why. The tenant's admins can read it."`
}

func (c override) Run(ctx context.Context, s *Session) error {
	spec := openapi.NewOverride{Limits: c.Limit, ExpiresAt: c.For.fromNow(), Note: c.Note}
	return show(ctx, s, post(c.path()+"/overrides", spec), func(p *page, made openapi.Override) { describeOverrides(p, made) })
}

func describeOverrides(p *page, overrides ...openapi.Override) {
	t := newTable(words("OVERRIDE"), words("UNTIL"), words("LIMITS"), words("NOTE"))
	for _, o := range overrides {
		t.add(o.ID.String(), moment(&o.ExpiresAt), settingsText(o.Limits), o.Note)
	}
	t.print(p)
}

type endOverride struct {
	tenantArgument `embed:""`
	ID             uuid.UUID `arg:"" help:"The override's id, from tenants show."`
}

func (c endOverride) Run(ctx context.Context, s *Session) error {
	return s.remove(ctx, c.path()+"/overrides/"+c.ID.String(), "The override has ended.")
}
