; What is particular to AArch64.

declare void @llvm.aarch64.isb(i32)

; `yield` takes no time on most cores, and this takes about as long as x86's `pause`.
define void @rt.pause() {
  call void @llvm.aarch64.isb(i32 15)
  ret void
}

declare i64 @getauxval(i64)

; Word 0 is AT_HWCAP.
define void @rt.cpu.read(ptr %words) {
  %capabilities = call i64 @getauxval(i64 16)
  %word = trunc i64 %capabilities to i32
  store i32 %word, ptr %words
  ret void
}
