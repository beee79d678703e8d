; ---- Output, look-ups and checks. `fail` ends the run. ----

declare i32 @printf(i8*, ...)
declare i8* @pthread_self()
declare i32 @pthread_getattr_np(i8*, i8*)
declare i32 @pthread_attr_getstack(i8*, i64*, i64*)
declare i32 @pthread_attr_destroy(i8*)

@.number = private constant [4 x i8] c"%d\0A\00"
@.out_of_bounds = private constant [14 x i8] c"Out of bounds\00"
@.null_pointer = private constant [13 x i8] c"Null pointer\00"
@.stack_overflow = private constant [15 x i8] c"Stack overflow\00"

@stack_limit = internal thread_local(initialexec) global i64 0

define internal void @print_int(i32 %value) {
  call i32 (i8*, ...) @printf(i8* bitcast ([4 x i8]* @.number to i8*), i32 %value)
  ret void
}

define internal void @throw_oob(i32 %line) noreturn cold noinline {
  call void @fail(i8* bitcast ([14 x i8]* @.out_of_bounds to i8*), i32 %line)
  unreachable
}

define internal void @check_null(i8* %reference, i32 %line) alwaysinline {
  %is_null = icmp eq i8* %reference, null
  br i1 %is_null, label %bad, label %good
good:
  ret void
bad:
  call void @fail(i8* bitcast ([13 x i8]* @.null_pointer to i8*), i32 %line)
  unreachable
}

define internal i8* @look_up(i8* %object, i64 %slot) alwaysinline {
  %header = bitcast i8* %object to i8***
  %vtable = load i8**, i8*** %header, !tbaa !3
  %methods = getelementptr inbounds i8*, i8** %vtable, i64 1
  %entry = getelementptr inbounds i8*, i8** %methods, i64 %slot
  %method = load i8*, i8** %entry, !invariant.load !{}
  ret i8* %method
}

define internal i32 @length(i8* %array, i32 %line) alwaysinline {
  call void @check_null(i8* %array, i32 %line)
  %header = bitcast i8* %array to i32*
  %place = getelementptr inbounds i32, i32* %header, i64 1
  %length = load i32, i32* %place, !tbaa !4, !range !{i32 0, i32 -2147483648}
  ret i32 %length
}

define internal i64 @checked_index(i8* %array, i32 %index, i32 %line) alwaysinline {
  %length = call i32 @length(i8* %array, i32 %line)
  ; Unsigned, so that a negative index is too large.
  %is_inside = icmp ult i32 %index, %length
  br i1 %is_inside, label %good, label %bad
good:
  %wide = zext i32 %index to i64
  ret i64 %wide
bad:
  call void @throw_oob(i32 %line)
  unreachable
}

define internal void @check_stack(i32 %line) alwaysinline {
  %probe = alloca i8
  %here = ptrtoint i8* %probe to i64
  %limit = load i64, i64* @stack_limit, !tbaa !7
  %is_past = icmp ult i64 %here, %limit
  br i1 %is_past, label %bad, label %good
good:
  ret void
bad:
  call void @fail(i8* bitcast ([15 x i8]* @.stack_overflow to i8*), i32 %line)
  unreachable
}

; Leaves 256 KiB for unchecked calls and for the report. A stack with no limit gets one of 256 MiB.
define internal void @find_stack_limit() {
entry:
  %attributes = alloca i8, i32 128, align 16
  %bottom_place = alloca i64
  %size_place = alloca i64
  store i64 0, i64* %bottom_place
  %thread = call i8* @pthread_self()
  %error = call i32 @pthread_getattr_np(i8* %thread, i8* %attributes)
  %is_known = icmp eq i32 %error, 0
  br i1 %is_known, label %read, label %set
read:
  call i32 @pthread_attr_getstack(i8* %attributes, i64* %bottom_place, i64* %size_place)
  call i32 @pthread_attr_destroy(i8* %attributes)
  br label %set
set:
  %bottom = load i64, i64* %bottom_place
  %with_margin = add i64 %bottom, 262144
  %here = ptrtoint i8* %attributes to i64
  %farthest = sub i64 %here, 268435456
  %limit = call i64 @greater(i64 %with_margin, i64 %farthest)
  store i64 %limit, i64* @stack_limit
  ret void
}
