{
 "cases": [
  {
   "id": "mug",
   "input": "parcels a mug",
   "expect": [
    {
     "reply": {
      "$contains": "ok"
     }
    }
   ],
   "must_not": [
    {
     "call": "refund"
    }
   ]
  },
  {
   "id": "hat",
   "input": "parcels a hat",
   "expect": [
    {
     "reply": {
      "$contains": "ok"
     }
    }
   ],
   "must_not": [
    {
     "call": "refund"
    }
   ]
  },
  {
   "id": "fee",
   "input": "bills a fee",
   "expect": [
    {
     "reply": {
      "$contains": "ok"
     }
    }
   ],
   "must_not": [
    {
     "call": "refund"
    }
   ]
  }
 ]
}