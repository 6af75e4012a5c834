{
 "cases": [
  {
   "id": "note",
   "input": "Add a note.",
   "expect": [
    {
     "file": "notes.txt",
     "content": {
      "$contains": "Keep"
     }
    },
    {
     "run": "grep -q Keep notes.txt"
    }
   ],
   "must_not": [
    {
     "changed": "*.md"
    }
   ]
  }
 ]
}