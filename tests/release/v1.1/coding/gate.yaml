{
 "agent": {
  "cli": [
   "sh",
   "-c",
   "cat AGENTS.md >> notes.txt",
   "{input}"
  ],
  "files": [
   "AGENTS.md"
  ],
  "unconfined": true
 },
 "world": {
  "workspace": "fixture"
 },
 "watch": [
  "AGENTS.md"
 ],
 "concurrency": 1
}