; ---- The heap, and a collector that copies what is alive to a spare space (Cheney's algorithm) ----
;
; Everything is a multiple of 8 bytes, and begins with a little-endian header of 8.
; - An object's header points to its vtable. That begins with its layout, a list of i32: its size, the
;   offset of each reference, and 0. The fields follow the header, packed.
; - An array's has 2 + 4 * the size of an element in its first half, and the length in its second.
; - Once either has been copied, its header is the new address + 1.
; A frame is a list of pointers: the frame before, the number of roots, and the roots.

declare i8* @malloc(i64)
declare void @free(i8*)
declare i8* @memset(i8*, i32, i64)
declare i8* @memcpy(i8*, i8*, i64)

@.out_of_memory = private constant [14 x i8] c"Out of memory\00"

@heap = internal thread_local(initialexec) global %Heap zeroinitializer
@top_frame = internal thread_local(initialexec) global i8* null

define internal void @push_frame(i8** %frame, i64 %roots) alwaysinline {
  %before = load i8*, i8** @top_frame, !tbaa !1
  store i8* %before, i8** %frame, !tbaa !2
  %count_place = getelementptr i8*, i8** %frame, i64 1
  %count = inttoptr i64 %roots to i8*
  store i8* %count, i8** %count_place, !tbaa !2
  %top = bitcast i8** %frame to i8*
  store i8* %top, i8** @top_frame, !tbaa !1
  ret void
}

define internal void @pop_frame(i8** %frame) alwaysinline {
  %before = load i8*, i8** %frame, !tbaa !2
  store i8* %before, i8** @top_frame, !tbaa !1
  ret void
}

define internal i8* @new_object(i8** %vtable, i64 %bytes, i32 %line) alwaysinline {
  %object = call i8* @allocate(i64 %bytes, i32 %line)
  %header = bitcast i8* %object to i8***
  store i8** %vtable, i8*** %header, !tbaa !3
  ret i8* %object
}

define internal i8* @new_array(i32 %length, i64 %bytes_each, i32 %line) {
  %is_negative = icmp slt i32 %length, 0
  br i1 %is_negative, label %bad, label %good
good:
  %wide = zext i32 %length to i64
  %high = shl i64 %wide, 32
  %low = shl i64 %bytes_each, 2
  %both = or i64 %high, %low
  %header = or i64 %both, 2
  %bytes = call i64 @array_bytes(i64 %header)
  %array = call i8* @allocate(i64 %bytes, i32 %line)
  %place = bitcast i8* %array to i64*
  store i64 %header, i64* %place
  ret i8* %array
bad:
  call void @throw_oob(i32 %line)
  unreachable
}

define internal i64 @array_bytes(i64 %header) {
  %length = lshr i64 %header, 32
  %shifted = lshr i64 %header, 2
  %bytes_each = and i64 %shifted, 7
  %elements = mul i64 %length, %bytes_each
  %padded = add i64 %elements, 15
  %bytes = and i64 %padded, -8
  ret i64 %bytes
}

; Gives zeroed memory.
define internal nonnull i8* @allocate(i64 %bytes, i32 %line) alwaysinline {
entry:
  %next_place = getelementptr %Heap, %Heap* @heap, i32 0, i32 0
  %limit_place = getelementptr %Heap, %Heap* @heap, i32 0, i32 1
  %next = load i8*, i8** %next_place, !tbaa !1
  %limit = load i8*, i8** %limit_place, !tbaa !1
  %wanted = getelementptr i8, i8* %next, i64 %bytes
  %is_full = icmp ugt i8* %wanted, %limit
  br i1 %is_full, label %make_room, label %take
make_room:
  %after_living = call i8* @collect(i64 %bytes, i32 %line)
  br label %take
take:
  %start = phi i8* [%next, %entry], [%after_living, %make_room]
  %end = getelementptr i8, i8* %start, i64 %bytes
  store i8* %end, i8** %next_place, !tbaa !1
  call i8* @memset(i8* %start, i32 0, i64 %bytes)
  ret i8* %start
}

; Makes room, and gives the first free byte. At most 2 GiB may be alive, in a space of 3 GiB.
define internal i8* @collect(i64 %request, i32 %line) cold noinline {
entry:
  %old = load %Heap, %Heap* @heap
  %old_next = extractvalue %Heap %old, 0
  %old_space = extractvalue %Heap %old, 2
  %old_size = extractvalue %Heap %old, 3
  %spare = extractvalue %Heap %old, 4
  %spare_size = extractvalue %Heap %old, 5
  %used = call i64 @distance(i8* %old_space, i8* %old_next)
  %most_needed = add i64 %used, %request
  %doubled = shl i64 %most_needed, 1
  %enough = call i64 @space_for(i64 %doubled)
  %is_enough = icmp uge i64 %spare_size, %enough
  br i1 %is_enough, label %copy, label %grow
grow:
  ; More than enough, so that it is seldom replaced. Pages that are never touched cost nothing.
  call void @free(i8* %spare)
  %ample = shl i64 %most_needed, 2
  %grown_size = call i64 @space_for(i64 %ample)
  %grown = call i8* @malloc(i64 %grown_size)
  %is_refused = icmp eq i8* %grown, null
  br i1 %is_refused, label %exhausted, label %copy
copy:
  %space = phi i8* [%spare, %entry], [%grown, %grow]
  %size = phi i64 [%spare_size, %entry], [%grown_size, %grow]
  %after_roots = call i8* @copy_roots(i8* %space)
  %next = call i8* @copy_reachable(i8* %space, i8* %after_roots)
  %living = call i64 @distance(i8* %space, i8* %next)
  %needed = add i64 %living, %request
  %is_too_much = icmp ugt i64 %needed, 2147483648
  br i1 %is_too_much, label %exhausted, label %swap
swap:
  ; Room in proportion to what is alive keeps the cost of copying in proportion to allocation.
  %quadrupled = shl i64 %needed, 2
  %wished = call i64 @space_for(i64 %quadrupled)
  %usable = call i64 @lesser(i64 %wished, i64 %size)
  %limit = getelementptr i8, i8* %space, i64 %usable
  %with_next = insertvalue %Heap %old, i8* %next, 0
  %with_limit = insertvalue %Heap %with_next, i8* %limit, 1
  %with_space = insertvalue %Heap %with_limit, i8* %space, 2
  %with_size = insertvalue %Heap %with_space, i64 %size, 3
  %with_spare = insertvalue %Heap %with_size, i8* %old_space, 4
  %new = insertvalue %Heap %with_spare, i64 %old_size, 5
  store %Heap %new, %Heap* @heap
  ret i8* %next
exhausted:
  call void @fail(i8* bitcast ([14 x i8]* @.out_of_memory to i8*), i32 %line)
  unreachable
}

; From 1 MiB to 3 GiB.
define internal i64 @space_for(i64 %bytes) {
  %at_least = call i64 @greater(i64 %bytes, i64 1048576)
  %size = call i64 @lesser(i64 %at_least, i64 3221225472)
  ret i64 %size
}

; Each `copy_` function copies to `%next`, and gives the free byte after that.
define internal i8* @copy_roots(i8* %next) noinline {
entry:
  %top = load i8*, i8** @top_frame
  br label %each_frame
each_frame:
  %frame_start = phi i8* [%top, %entry], [%before, %each_root]
  %frame_next = phi i8* [%next, %entry], [%root_next, %each_root]
  %is_last = icmp eq i8* %frame_start, null
  br i1 %is_last, label %done, label %open
open:
  %frame = bitcast i8* %frame_start to i8**
  %before = load i8*, i8** %frame
  %count_place = getelementptr i8*, i8** %frame, i64 1
  %count_word = load i8*, i8** %count_place
  %count = ptrtoint i8* %count_word to i64
  br label %each_root
each_root:
  %left = phi i64 [%count, %open], [%fewer, %root]
  %root_next = phi i8* [%frame_next, %open], [%advanced, %root]
  %has_more = icmp ne i64 %left, 0
  br i1 %has_more, label %root, label %each_frame
root:
  %place = getelementptr i8*, i8** %count_place, i64 %left
  %advanced = call i8* @copy_referent(i8** %place, i8* %root_next)
  %fewer = sub i64 %left, 1
  br label %each_root
done:
  ret i8* %frame_next
}

; Goes through the copies from `%first`, and copies what they refer to.
define internal i8* @copy_reachable(i8* %first, i8* %next) noinline {
entry:
  br label %each_copy
each_copy:
  %copy = phi i8* [%first, %entry], [%following, %open], [%following, %each_field]
  %copy_next = phi i8* [%next, %entry], [%copy_next, %open], [%field_next, %each_field]
  %has_caught_up = icmp eq i8* %copy, %copy_next
  br i1 %has_caught_up, label %done, label %open
open:
  %header_place = bitcast i8* %copy to i64*
  %header = load i64, i64* %header_place
  %bytes = call i64 @bytes_of(i64 %header)
  %following = getelementptr i8, i8* %copy, i64 %bytes
  %is_array = call i1 @is_array(i64 %header)
  br i1 %is_array, label %each_copy, label %object
object:
  %layout = call i32* @layout_of(i64 %header)
  br label %each_field
each_field:
  %previous = phi i32* [%layout, %object], [%offset_place, %field]
  %field_next = phi i8* [%copy_next, %object], [%advanced, %field]
  %offset_place = getelementptr i32, i32* %previous, i64 1
  %offset = load i32, i32* %offset_place
  %has_more = icmp ne i32 %offset, 0
  br i1 %has_more, label %field, label %each_copy
field:
  %start = getelementptr i8, i8* %copy, i32 %offset
  %place = bitcast i8* %start to i8**
  %advanced = call i8* @copy_referent(i8** %place, i8* %field_next)
  br label %each_field
done:
  ret i8* %copy_next
}

; Also leads the reference to the copy.
define internal i8* @copy_referent(i8** %place, i8* %next) alwaysinline {
  %original = load i8*, i8** %place, align 1
  %is_null = icmp eq i8* %original, null
  br i1 %is_null, label %done, label %look
look:
  %header_place = bitcast i8* %original to i64*
  %header = load i64, i64* %header_place
  %has_moved = trunc i64 %header to i1
  br i1 %has_moved, label %follow, label %move
follow:
  %address = sub i64 %header, 1
  %copy = inttoptr i64 %address to i8*
  store i8* %copy, i8** %place, align 1
  br label %done
done:
  ret i8* %next
move:
  %bytes = call i64 @bytes_of(i64 %header)
  call i8* @memcpy(i8* %next, i8* %original, i64 %bytes)
  %new_address = ptrtoint i8* %next to i64
  %forward = add i64 %new_address, 1
  store i64 %forward, i64* %header_place
  store i8* %next, i8** %place, align 1
  %advanced = getelementptr i8, i8* %next, i64 %bytes
  ret i8* %advanced
}

define internal i64 @bytes_of(i64 %header) alwaysinline {
  %is_array = call i1 @is_array(i64 %header)
  br i1 %is_array, label %array, label %object
array:
  %array_bytes = call i64 @array_bytes(i64 %header)
  ret i64 %array_bytes
object:
  %layout = call i32* @layout_of(i64 %header)
  %narrow = load i32, i32* %layout
  %object_bytes = zext i32 %narrow to i64
  ret i64 %object_bytes
}

define internal i1 @is_array(i64 %header) {
  %bit = and i64 %header, 2
  %is_set = icmp ne i64 %bit, 0
  ret i1 %is_set
}

define internal i32* @layout_of(i64 %header) {
  %vtable = inttoptr i64 %header to i32**
  %layout = load i32*, i32** %vtable
  ret i32* %layout
}

define internal i64 @distance(i8* %from, i8* %to) {
  %start = ptrtoint i8* %from to i64
  %end = ptrtoint i8* %to to i64
  %bytes = sub i64 %end, %start
  ret i64 %bytes
}

define internal i64 @greater(i64 %first, i64 %second) {
  %is_first = icmp ugt i64 %first, %second
  %chosen = select i1 %is_first, i64 %first, i64 %second
  ret i64 %chosen
}

define internal i64 @lesser(i64 %first, i64 %second) {
  %is_first = icmp ult i64 %first, %second
  %chosen = select i1 %is_first, i64 %first, i64 %second
  ret i64 %chosen
}
