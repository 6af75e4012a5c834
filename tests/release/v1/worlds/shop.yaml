{
 "state": {
  "labels": []
 },
 "tools": {
  "send_label": {
   "effects": [
    {
     "append": "state.labels",
     "value": 1
    }
   ],
   "returns": "sent"
  },
  "refund": {
   "writes": true,
   "returns": "refunded"
  }
 }
}