// The server's command comes on standard input.
const assert = require("node:assert");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

(async () => {
  const client = new Client({ name: "test", version: "0" });
  await client.connect(new StdioClientTransport(JSON.parse(require("node:fs").readFileSync(0))));
  const call = async (name, input = {}) => {
    const { isError, content } = await client.callTool({ name, arguments: input });
    assert(!isError, content[0].text);
    return JSON.parse(content[0].text);
  };
  await call("draft_tickets", { tickets: [{ id: "A", prompt: "$ touch a" }] });
  await call("accept_drafts", { ids: ["A"] });
  let after = 0, inbox = [];
  while (!inbox.length) [after, inbox] = [(await call("wait", { after })).next, (await call("inbox")).items];
  await call("approve", { id: inbox[0].id, commit: inbox[0].commit });
  console.log(`${(await client.listTools()).tools.length} tools`);
  await client.close();
})();
