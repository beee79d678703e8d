; ---- A whole program ----

declare i32 @puts(i8*)
declare void @exit(i32) noreturn

define i32 @main() {
  call void @find_stack_limit()
  %status = call i32 @run()
  ret i32 %status
}

define internal void @fail(i8* %cause, i32 %line) noreturn cold noinline {
  call i32 @puts(i8* %cause)
  call void @exit(i32 1)
  unreachable
}
