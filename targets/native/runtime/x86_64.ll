; What is particular to x86-64.

declare void @llvm.x86.sse2.pause()

define void @rt.pause() {
  call void @llvm.x86.sse2.pause()
  ret void
}

; These two are given as bytes, since llvmlite has an assembler only for the machine it runs on.

; Stores eax, ebx, ecx and edx at %words.
define void @rt.cpuid(i32 %leaf, i32 %subleaf, ptr %words) naked noinline prologue [24 x i8] [
  i8 u0x53,                                ; push rbx
  i8 u0x89, i8 u0xf8,                      ; mov eax, edi
  i8 u0x89, i8 u0xf1,                      ; mov ecx, esi
  i8 u0x48, i8 u0x89, i8 u0xd7,            ; mov rdi, rdx
  i8 u0x0f, i8 u0xa2,                      ; cpuid
  i8 u0x89, i8 u0x47, i8 0,                ; mov [rdi], eax
  i8 u0x89, i8 u0x5f, i8 4,                ; mov [rdi + 4], ebx
  i8 u0x89, i8 u0x4f, i8 8,                ; mov [rdi + 8], ecx
  i8 u0x89, i8 u0x57, i8 12,               ; mov [rdi + 12], edx
  i8 u0x5b,                                ; pop rbx
  i8 u0xc3                                 ; ret
] {
  unreachable
}

; The registers that the operating system saves.
define i32 @rt.xcr0() naked noinline prologue [6 x i8] [
  i8 u0x31, i8 u0xc9,                      ; xor ecx, ecx
  i8 u0x0f, i8 u0x01, i8 u0xd0,            ; xgetbv
  i8 u0xc3                                 ; ret
] {
  unreachable
}

; Words 0, 4, 8, 12 and 16 start the CPUID leaves 0, 1, 7.0, 7.1 and 0x80000001. Word 20 is XCR0.
define void @rt.cpu.read(ptr %words) {
  call void @rt.cpuid(i32 0, i32 0, ptr %words)
  %basic = getelementptr i32, ptr %words, i64 4
  call void @rt.cpuid(i32 1, i32 0, ptr %basic)
  %extended = getelementptr i32, ptr %words, i64 16
  call void @rt.cpuid(i32 u0x80000001, i32 0, ptr %extended)
  %highest = load i32, ptr %words
  %has_seventh = icmp uge i32 %highest, 7
  br i1 %has_seventh, label %seventh, label %system
seventh:
  %first = getelementptr i32, ptr %words, i64 8
  call void @rt.cpuid(i32 7, i32 0, ptr %first)
  %second = getelementptr i32, ptr %words, i64 12
  call void @rt.cpuid(i32 7, i32 1, ptr %second)
  br label %system
system:
  %ecx.at = getelementptr i32, ptr %words, i64 6
  %ecx = load i32, ptr %ecx.at
  %osxsave = and i32 %ecx, u0x8000000
  %has_xcr0 = icmp ne i32 %osxsave, 0
  br i1 %has_xcr0, label %saved, label %done
saved:
  %xcr0 = call i32 @rt.xcr0()
  %xcr0.at = getelementptr i32, ptr %words, i64 20
  store i32 %xcr0, ptr %xcr0.at
  br label %done
done:
  ret void
}
