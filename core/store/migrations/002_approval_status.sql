-- status is the approval's place in the state machine. state stays the coarser view, in which "used" is any end.
ALTER TABLE approvals ADD COLUMN status TEXT NOT NULL DEFAULT '';
-- JSON: who made the last change, why and when.
ALTER TABLE approvals ADD COLUMN last_change TEXT NOT NULL DEFAULT '{}';
-- The name of the request's token, and the process and the run that wait for the decision.
ALTER TABLE approvals ADD COLUMN token TEXT NOT NULL DEFAULT '';
ALTER TABLE approvals ADD COLUMN waiter_process TEXT NOT NULL DEFAULT '';
ALTER TABLE approvals ADD COLUMN waiter_run TEXT NOT NULL DEFAULT '';
-- Each write gives its row the highest revision, so that one number tells waiters whether anything has changed.
ALTER TABLE approvals ADD COLUMN revision INTEGER NOT NULL DEFAULT 0;

-- Identical requests that wait at the same time have an approval each.
DROP INDEX approvals_open;
CREATE INDEX approvals_binding ON approvals (binding);
CREATE INDEX approvals_state ON approvals (state);
CREATE INDEX approvals_revision ON approvals (revision);
