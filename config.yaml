# Sluice's defaults. This file is built into the program, so editing it changes
# only a build from this source. To change a setting, put just that key in
# config.yaml in Sluice's home (`sluice status` shows where), or in a file that
# you name with --config. See docs/configuration.md.

app:
  # offline or hybrid. Hybrid permits a cloud provider, with consent for each
  # request. There is no provider yet, so the two behave alike.
  mode: offline

models:
  local_llm:
    # auto or none. Either way, an answer is the best sentences, quoted.
    provider: auto
  # A folder that holds the models, for a machine with no network. Empty means
  # the Hugging Face cache, which is filled on first use.
  dir: ""

corpus:
  # The folder to search when there is no --corpus. Empty means the last one used.
  path: ""
  # Several folders as one corpus, in place of path. Each name starts the source
  # of that folder's files. For example: {notes: ~/notes, wiki: /srv/wiki}
  folders: {}
  # The kinds of file to read, in any letter case.
  extensions: [.md, .markdown, .mdx, .txt, .pdf, .html, .htm, .docx]
  # Whether to follow symbolic links that lead out of the corpus.
  follow_links: false

retrieval:
  # The evidence, from 0 to 1, that a question needs to be answered. Higher
  # refuses more. `sluice eval` suggests a value from your own questions.
  min_evidence: 0.5

policy:
  prompt_filter:
    # Whether to refuse a question that holds instructions aimed at the assistant.
    enabled: true
    # The longest question, in characters.
    max_input_chars: 4000
    # Regular expressions (RE2) to refuse, besides the built-in rules.
    banned_patterns: []

api:
  # Where `sluice serve` listens. The host must be loopback. Port 0 picks a free port.
  host: 127.0.0.1
  port: 8787
  # The longest that one question may take.
  graph_timeout_sec: 780
  # Questions answered at the same time. Others wait their turn.
  max_concurrent_queries: 4
  # Requests to `sluice serve` in a window. Callers with the key share one
  # allowance, and those without it another.
  rate_limit:
    max_requests: 60
    window_seconds: 60

security:
  # Whether callers on this machine may leave out the API key.
  api_key_optional: false
  max_request_body_bytes: 1048576
  # The names that a request's Host header may hold, without a port.
  allowed_hosts: [127.0.0.1, localhost, "::1"]
  # Web origins that may call the API besides its own, such as http://localhost:3000.
  allowed_origins: []
