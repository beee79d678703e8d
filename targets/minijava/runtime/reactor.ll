; ---- A reactor. Each instance has its own heap, which the thread that runs it borrows. ----

declare i32 @snprintf(i8*, i64, i8*, ...)
declare void @lfrt_fail(i8*, i8*) noreturn

@.place = private constant [10 x i8] c"%s:%d: %s\00"

; `MiniJavaClass` in C.
@PREFIX = constant [7 x i8*] [
  i8* bitcast (void (%Heap*, i8*)* @enter to i8*),
  i8* bitcast (void (%Heap*)* @leave to i8*),
  i8* bitcast (i8* ()* @new_state to i8*),
  i8* bitcast (i8* (i32, i64, i32)* @new_array to i8*),
  i8* bitcast (i8* (i64, i32)* @allocate to i8*),
  i8* bitcast (i8* (i64, i32)* @collect to i8*),
  i8* bitcast (VTABLES* @vtables to i8*)
]

; `%frame` is the instance's own, and the only one.
define internal void @enter(%Heap* %own, i8* %frame) {
  %heap = load %Heap, %Heap* %own
  store %Heap %heap, %Heap* @heap
  store i8* %frame, i8** @top_frame
  %limit = load i64, i64* @stack_limit
  %is_new_thread = icmp eq i64 %limit, 0
  br i1 %is_new_thread, label %measure, label %done
measure:
  call void @find_stack_limit()
  br label %done
done:
  ret void
}

define internal void @leave(%Heap* %own) {
  %heap = load %Heap, %Heap* @heap
  store %Heap %heap, %Heap* %own
  ret void
}

define internal void @fail(i8* %cause, i32 %line) noreturn cold noinline {
  %message = alloca i8, i32 512
  %file = load i8*, i8** @file
  %form = bitcast [10 x i8]* @.place to i8*
  call i32 (i8*, i64, i8*, ...) @snprintf(i8* %message, i64 512, i8* %form, i8* %file, i32 %line, i8* %cause)
  call void @lfrt_fail(i8* null, i8* %message)
  unreachable
}
