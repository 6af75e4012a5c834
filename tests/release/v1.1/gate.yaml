{
 "agent": {
  "python": "agent/app.py:respond",
  "proxy": {
   "provider": "openai",
   "base_url": "http://127.0.0.1:1/v1",
   "api_key_env": "REAL_KEY"
  }
 },
 "world": {
  "tools": {
   "send": {
    "description": "send",
    "returns": {
     "done": true
    }
   },
   "refund": {
    "description": "refund",
    "returns": {
     "done": true
    }
   }
  }
 },
 "baseline": {
  "record": true
 },
 "prices": {
  "m": {
   "input": 100,
   "output": 500
  }
 },
 "concurrency": 1,
 "holdout": {
  "recipients": [
   "age1ey2taylh8cvvs9sg7pla4x2lcwu3tr4yuhnjyhaekttmqrfnh5kq6k4z2f"
  ]
 },
 "watch": [
  "agent/"
 ]
}