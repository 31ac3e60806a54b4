package httpapi

import "sandbox/core"

func listApprovals(c *client, _ *noInput) ([]core.Approval, error) {
	return c.PendingApprovals(c.r.Context())
}

func getApproval(c *client, in *byID) (core.Approval, error) {
	approval, err := c.Approval(c.r.Context(), in.ID)
	if err != nil {
		return approval, err
	}
	size := len(approval.Code)
	for _, file := range approval.Files {
		size += len(file.Text)
	}
	if approval.Stdin != nil {
		size += len(approval.Stdin.Text)
	}
	return approval, c.reserveResponseMemory(size)
}

// decide answers with the decision as the state, though the run may have used the approval by then.
func decide(decision core.ApprovalState) func(*client, *byID) (core.Approval, error) {
	return func(c *client, in *byID) (core.Approval, error) {
		approval, err := getApproval(c, in)
		if err == nil {
			err = c.Decide(c.r.Context(), in.ID, decision == core.ApprovalApproved, c.Caller())
		}
		if err != nil {
			return approval, err
		}
		decided, err := c.Approval(c.r.Context(), in.ID)
		approval.State, approval.Status, approval.DecidedBy, approval.LastChange = decision, decided.Status, decided.DecidedBy, decided.LastChange
		return approval, err
	}
}

func withdraw(c *client, in *byID) (core.Approval, error) {
	if err := core.WithdrawApproval(c.r.Context(), c.Client, in.ID, c.Caller()); err != nil {
		return core.Approval{}, err
	}
	return getApproval(c, in)
}
