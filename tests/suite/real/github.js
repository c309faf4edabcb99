// Runs each logged request against GitHub's schema, with the logged reply as the data, and expects the same reply back.
const assert = require("node:assert"), fs = require("node:fs"), path = require("node:path");
const { buildClientSchema, graphqlSync, parse } = require("graphql");
const Ajv = require("ajv");
const file = (name) => JSON.parse(fs.readFileSync(path.join(process.env.NODE_PATH, "@octokit", name)));
const schema = buildClientSchema(file("graphql-schema/schema.json"));
const api = file("openapi/generated/api.github.com.json");
const ajv = new Ajv({ strict: false, validateFormats: false }).addSchema({ components: api.components }, "api");

const typeResolver = (value, { operation }, info) => {
  if (value.__typename) return value.__typename;
  if ("requiredStatusChecks" in value) return "RequiredStatusChecksParameters";
  if (info.fieldName === "target" || info.fieldName === "object") return "Commit";
  return { JobOutput: "CheckRun", MoreLineComments: "PullRequestReview" }[operation] ?? "PullRequest";
};
const routes = {
  merge: ["pulls/{pull_number}/merge", "put"],
  logs: ["actions/jobs/{job_id}/logs", "get"],
  "rerun-failed-jobs": ["actions/runs/{run_id}/rerun-failed-jobs", "post"],
};
const fits = (content, value) => {
  const shape = JSON.parse(JSON.stringify(content["application/json"].schema).replaceAll('"#/', '"api#/'));
  assert(ajv.validate(shape, value), `${ajv.errorsText()}: ${JSON.stringify(value)}`);
};

const unused = new Set(Object.keys(routes)), seen = new Set();
const log = JSON.parse(fs.readFileSync(0)).filter((entry) => !seen.has(JSON.stringify(entry)) && seen.add(JSON.stringify(entry)));
for (const [, sent] of log) for (const it of sent?.query ? parse(sent.query).definitions : []) if (it.operation) unused.add(it.name.value);
for (const [name, sent, status, reply] of log) {
  unused.delete(name);
  if (sent?.query) {
    const request = { source: sent.query, operationName: name, variableValues: sent.variables };
    const result = graphqlSync({ schema, ...request, rootValue: reply.data, contextValue: { operation: name }, typeResolver });
    assert.deepStrictEqual(JSON.parse(JSON.stringify(result)), { data: reply.data });
  } else if (name !== "log" && !(name === "logs" && status === 404)) {
    const operation = api.paths[`/repos/{owner}/{repo}/${routes[name][0]}`][routes[name][1]];
    assert(operation.responses[status], `${name} never answers ${status}`);
    if (sent) fits(operation.requestBody.content, sent);
    if (operation.responses[status].content) fits(operation.responses[status].content, reply);
  }
}
assert.deepStrictEqual([...unused], []);
console.log("every operation was used, and all agree");
