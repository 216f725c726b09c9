package batches

import (
	"errors"

	"github.com/google/uuid"

	"sluice/tenants/ledger"
)

// savingFor is the gate of a token bucket: a key's, or with uuid.Nil the tenant's. An item that the bucket has turned
// away holds it until it is sent, or smaller items of other batches would take each refill and it would never start.
func (y *yard) savingFor(key uuid.UUID) gate {
	saving, _ := y.savings.LoadOrStore(key, make(gate, 1))
	return saving.(gate)
}

// letOthersSave waits for the items that are saving up in this one's buckets. It reports false if the round ends first.
func (v *delivery) letOthersSave() bool {
	if v.saving != nil {
		return true
	}
	for _, key := range []uuid.UUID{v.keyID, uuid.Nil} {
		saving := v.yard.savingFor(key)
		if !v.enterSavings(saving) {
			return false
		}
		saving.leave()
	}
	return true
}

// saveUp takes the gate of the bucket that postponed the item, and keeps it while the same holder's limits do.
// It reports false if the round ends first.
func (v *delivery) saveUp(postponed error) bool {
	refusal, refused := errors.AsType[*ledger.Refusal](postponed)
	if !refused {
		v.stopSaving()
		return true
	}
	saving := v.yard.savingFor(uuid.Nil)
	if refusal.Scope != ledger.TenantScope {
		saving = v.yard.savingFor(v.keyID)
	}
	if saving == v.saving {
		return true
	}
	if v.stopSaving(); refusal.Limit == tokenRate {
		if !v.enterSavings(saving) {
			return false
		}
		v.saving = saving
	}
	return true
}

func (v *delivery) stopSaving() {
	if v.saving != nil {
		v.saving.leave()
		v.saving = nil
	}
}

// enterSavings holds the gate if it reports true.
func (v *delivery) enterSavings(saving gate) bool {
	if len(saving) > 0 {
		v.noteWaiting(tokenRate)
	}
	return saving.enter(v.open)
}
