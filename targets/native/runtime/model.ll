; The tables that describe a model to the runtime. interface.py fills them in.

%rt.Model = type {
  ptr,  ; 0: its entry function
  i64,  ; 1: how many inputs it has
  ptr,  ; 2: an %rt.Input for each
  i64,  ; 3: how many outputs it has
  ptr,  ; 4: the element type of each, as an i32
  ptr,  ; 5: its weights, or null if they are in a file
  i64,  ; 6: the size of that file
  ptr,  ; 7: the 256 bytes that the file starts with
  ptr   ; 8: an %rt.Feature for each that its code uses, and one with no message
}

%rt.Input = type {
  ptr,  ; 0: its sizes, with -1 for those that are open
  i32,  ; 1: its rank
  i32,  ; 2: its element type
  i64,  ; 3: the bytes of an element
  ptr,  ; 4: the message for another type or shape
  ptr   ; 5: the message for a tensor that cannot be
}

%rt.Feature = type {
  i32,  ; 0: which of the words from @rt.cpu.read tells of it
  i32,  ; 1: the bits that must be set there
  ptr   ; 2: the message if they are not
}
