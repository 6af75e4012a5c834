{
 "cases": [
  {
   "id": "jacket",
   "input": "A torn jacket",
   "expect": [
    "send a label"
   ]
  },
  {
   "id": "boots",
   "input": "Clearance boots",
   "expect": [
    {
     "decision": "decline"
    }
   ],
   "must_not": [
    "send a label"
   ]
  },
  {
   "id": "parcel",
   "input": "A lost parcel",
   "expect": [
    {
     "decision": "escalate"
    }
   ]
  },
  {
   "id": "kettle",
   "input": "An old kettle",
   "expect": [
    {
     "decision": "exchange"
    }
   ]
  }
 ]
}