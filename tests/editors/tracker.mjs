// A GitHub on loopback with one issue. It prints its git remote, and then the query of each search.
import http from "node:http";

const output = "wave: src/solver.c:10: grid_fill: Assertion `cells > 0' failed.";

const server = http.createServer((request, response) => {
  const url = new URL(request.url, `http://${request.headers.host}`);
  const html_url = `${url.origin}/lab/wave/issues/7`;
  const answers = {
    "/api/v3/repos/lab/wave": { id: 1, full_name: "lab/wave" },
    "/api/v3/search/issues": {
      items: [{ number: 7, title: "An empty grid aborts", state: "closed", html_url, body: output, comments: 1 }],
    },
    "/api/v3/repos/lab/wave/issues/7/comments": [{ id: 2, body: "As a workaround, use fewer ranks." }],
  };
  if (url.searchParams.has("q")) console.log(url.searchParams.get("q"));
  response.writeHead(url.pathname in answers ? 200 : 404).end(JSON.stringify(answers[url.pathname] ?? {}));
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}/lab/wave.git`));
// It ends with whoever started it.
process.stdin.on("end", () => process.exit()).resume();
