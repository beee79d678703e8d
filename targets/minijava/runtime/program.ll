; ---- A whole program ----

declare i32 @puts(i8*)
declare i32 @fflush(i8*)
declare i32 @ferror(i8*)
declare i32 @fputs(i8*, i8*)
declare void @exit(i32) noreturn

@stdout = external global i8*
@stderr = external global i8*
@.cannot_write = private constant [33 x i8] c"Cannot write to standard output\0A\00"

define i32 @main() {
  call void @find_stack_limit()
  %status = call i32 @run()
  %output = load i8*, i8** @stdout
  call i32 @fflush(i8* %output)
  %error = call i32 @ferror(i8* %output)
  %is_written = icmp eq i32 %error, 0
  br i1 %is_written, label %written, label %lost
written:
  ret i32 %status
lost:
  %errors = load i8*, i8** @stderr
  call i32 @fputs(i8* bitcast ([33 x i8]* @.cannot_write to i8*), i8* %errors)
  ret i32 1
}

define internal void @fail(i8* %cause, i32 %line) noreturn cold noinline {
  call i32 @puts(i8* %cause)
  call void @exit(i32 1)
  unreachable
}
