; Compiled from MiniJava. The classes come first, and the run-time support after them.

; The next free byte and the limit; the space in use and its size; the spare one and its size.
%Heap = type { i8*, i8*, i8*, i64, i8*, i64 }

; Places with different tags never overlap. A field has the tag of its offset.
!0 = !{!"MiniJava"}
!1 = !{!{!"heap", !0, i64 0}, !{!"heap", !0, i64 0}, i64 0}
!2 = !{!{!"root", !0, i64 0}, !{!"root", !0, i64 0}, i64 0}
!3 = !{!{!"vtable", !0, i64 0}, !{!"vtable", !0, i64 0}, i64 0}
!4 = !{!{!"length", !0, i64 0}, !{!"length", !0, i64 0}, i64 0}
!5 = !{!{!"int element", !0, i64 0}, !{!"int element", !0, i64 0}, i64 0}
!6 = !{!{!"boolean element", !0, i64 0}, !{!"boolean element", !0, i64 0}, i64 0}
!7 = !{!{!"stack limit", !0, i64 0}, !{!"stack limit", !0, i64 0}, i64 0}

; For small loops. Unasked, LLVM does not unroll one that a failed check may leave.
!8 = distinct !{!8, !{!"llvm.loop.unroll.count", i32 4}}
