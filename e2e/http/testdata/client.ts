// A program that uses the generated types with no cast, and checks that the server's answers have those types.
import createClient from "openapi-fetch";
import type { components, paths } from "./api.d.ts";

type Schemas = components["schemas"];

export async function main(baseUrl: string, token: string): Promise<unknown> {
  const api = createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${token}` } });

  const ran = await api.POST("/api/execute", { body: { language: "bash", code: "echo hi | tee a.txt", memory: "128MiB" } });
  if (ran.error) throw new Error(ran.error.detail);
  const result: Schemas["Result"] = ran.data;
  // @ts-expect-error The status is an enum, which has no such value.
  if (result.status === "okay") throw new Error("an unknown status");

  const queued = await api.POST("/api/execute", { params: { header: { Prefer: "respond-async" } }, body: { language: "bash", code: "exit 3" } });
  if (queued.error) throw new Error(queued.error.detail);
  let run: Schemas["Run"] | undefined;
  while (run?.state !== "finished") {
    const polled = await api.GET("/api/runs/{id}", { params: { path: { id: queued.data.id } } });
    if (polled.error) throw new Error(polled.error.detail);
    run = polled.data;
  }

  const checked = (await api.POST("/api/check", { body: { language: "bash", code: "true" } })).data;
  const verdict: "allow" | "ask" | "deny" | undefined = checked?.verdict;
  const records = (await api.GET("/api/audit", { params: { query: { event: "outcome" } } })).data;
  const roles: ("run" | "approve" | "admin")[] | undefined = (await api.GET("/api/me")).data?.roles;
  const refused = await api.POST("/api/execute", { body: { language: "cobol", code: "1" } });

  return {
    stdout: result.stdout.trim(),
    files: result.files.map((file) => file.path),
    statuses: [result.status, queued.data.status, run.status],
    exitCode: run.result?.exit_code,
    verdict,
    roles,
    outcomes: records?.map((record) => record.outcome),
    refusal: refused.error?.status,
    emptyLists: [
      result.outputs.length,
      run.result?.findings.length,
      checked?.findings.length,
      checked?.syntax_errors.length,
      checked?.reasons.length,
      checked?.reaches.length,
      (await api.GET("/api/approvals")).data?.length,
      (await api.GET("/api/artifacts")).data?.artifacts.length,
      (await api.GET("/api/changes")).data?.length,
      (await api.GET("/api/sessions")).data?.length,
    ],
  };
}
