//! Ports and actions: their C types, and what the runtime is told of them.

use std::collections::HashSet;

use lfc_model::{ChildClass, Class, ClassId, Item, Member, Reference, Span, State, View};
use lfc_program::{Encoding, Portable};

use super::Emitter;
use super::code::{Code, identifier, quote};
use super::layouts::{Layout, has_device_tensors, has_enums, has_lists, has_pointers, has_tensors};
use super::types::{CType, Shape};
use super::unit::Unit;
use super::usage::Usage;

/// Starts the name of a variable that points to a type whose bytes go to another process, or into a
/// recording. The positions of the class and the member follow. The build looks for pointers and
/// padding in those types.
pub const NATIVE_MARK: &str = "lf_sent_as_bytes_";

/// Likewise, for the whole type of a member that the build compares with another's.
pub const LINK_MARK: &str = "lf_compared_type_";

/// The file, below the output folder, that says which bits of a member's elements are not padding.
pub fn mask_file(view: &View, class: usize, member: usize) -> String {
    format!("lib/{}/mask_{class}_{member}", view.file_name)
}

fn has_tensors_on_device(member: &Member) -> bool {
    member.device && member.ty.iter().flat_map(|ty| &ty.portable).any(has_device_tensors)
}

/// A member, as C code sees it.
pub(crate) struct Slots<'a> {
    pub index: usize,
    pub member: &'a Member,
    pub name: &'a str,
    /// Of the name, where it is declared.
    pub span: Span,
    /// Of one slot: `_source_out_t`.
    pub type_name: String,
    pub value: Option<CType>,
    pub is_multiport: bool,
    /// Whether this class's reactions see copies of the values.
    pub is_mutable: bool,
    /// See [`may_rewrite`](super::usage::may_rewrite).
    pub is_rewritten: bool,
}

impl<'a> Slots<'a> {
    pub(super) fn new(
        emitter: &Emitter<'a>,
        id: ClassId,
        index: usize,
        may_rewrite: impl Fn(&str) -> bool,
    ) -> Self {
        let view = emitter.view;
        let class = &view.classes[id];
        let member = &class.members[index];
        let prefix_of = |id: ClassId| emitter.names[id.index()].prefix.clone();
        let (mut scope, mut prefix) = (class, prefix_of(id));
        let (name, port) = match member.item {
            Item::Action(action) => (&class.reactor.actions[action].name, None),
            Item::Port(port) => (&class.reactor.ports[port].name, Some(&class.reactor.ports[port])),
            Item::ChildPort { child, port } => {
                match &class.children[child] {
                    ChildClass::Local(id) => (scope, prefix) = (&view.classes[*id], prefix_of(*id)),
                    ChildClass::Foreign { .. } => {
                        // No port of the class's own starts with a digit.
                        let name = identifier(&class.reactor.children[child].name.text);
                        prefix += &format!("_{child}_{name}");
                    }
                }
                let port = &view.child_ports(class, child)[port];
                (&port.name, Some(port))
            }
            _ => unreachable!("only ports and actions are members"),
        };
        let value = member.ty.as_ref().map(|ty| CType::of(view, scope, ty));
        let value = value.filter(|it| !it.is_void() || it.is_pointer());
        let is_device_array = member.device && !has_tensors_on_device(member);
        let on_device = |it: CType| CType { shape: Shape::Owned, ..it };
        let is_own = matches!(member.item, Item::Port(_));
        Self {
            index,
            member,
            name: &name.text,
            span: name.span,
            type_name: format!("{prefix}_{name}_t"),
            value: if is_device_array { value.map(on_device) } else { value },
            is_multiport: port.is_some_and(|port| port.width.is_some()),
            is_mutable: is_own && port.is_some_and(|port| port.mutable),
            is_rewritten: may_rewrite(&name.text),
        }
    }

    /// The type by which reactions know it.
    pub(crate) fn pointer_type(&self) -> String {
        self.type_name.clone() + if self.is_multiport { "**" } else { "*" }
    }

    pub(crate) fn is_childs(&self) -> bool {
        matches!(self.member.item, Item::ChildPort { .. })
    }

    fn portable(&self) -> Option<&'a Portable> {
        self.member.ty.as_ref()?.portable.as_ref()
    }

    fn uses(&self, encoding: Encoding) -> bool {
        self.member.encodes.contains(&encoding) || self.member.decodes.contains(&encoding)
    }

    fn is_action(&self) -> bool {
        matches!(self.member.item, Item::Action(_))
    }

    fn has_shape(&self, shape: Shape) -> bool {
        self.value.as_ref().is_some_and(|value| value.shape == shape)
    }

    /// Whether it is a port of type `char*`.
    pub(crate) fn takes_text_over(&self) -> bool {
        let is_text = self.portable() == Some(&Portable::String);
        is_text && self.has_shape(Shape::Owned) && !self.is_action() && !self.member.device
    }

    /// What a borrowed pointer points to need not be a complete type.
    fn is_opaque(&self) -> bool {
        let is_native = self.uses(Encoding::Native) || self.uses(Encoding::Device);
        self.has_shape(Shape::Borrowed) && self.portable().is_none() && !is_native
    }

    /// Whether its bytes leave the process as they lie, and may hold pointers or padding.
    fn needs_inspection(&self) -> bool {
        let Member { encodes, stores, .. } = self.member;
        let is_scalar = |ty: &Portable| {
            matches!(ty, Portable::Number(_) | Portable::Bool | Portable::Time | Portable::Enum(_))
        };
        let is_plain = |ty: &Portable| match ty {
            Portable::String => true,
            Portable::Array(item, _) | Portable::List(item) => is_scalar(item),
            // The host's part of such a value goes in the portable format.
            _ => is_scalar(ty) || has_tensors_on_device(self.member),
        };
        let is_sent = encodes.contains(&Encoding::Native) || encodes.contains(&Encoding::Device);
        let is_stored = stores.contains(&Encoding::Native) && !self.is_opaque();
        self.value.is_some() && (is_sent || is_stored) && !self.portable().is_some_and(is_plain)
    }

    /// Whether setting it copies all that the value points to.
    fn copies(&self) -> bool {
        let (Some(portable), Some(value)) = (self.portable(), &self.value) else { return false };
        match (portable, value.shape) {
            _ if self.member.device => has_tensors_on_device(self.member),
            (Portable::String, shape) => shape == Shape::Borrowed,
            (_, Shape::Borrowed) if self.is_action() => false,
            (Portable::List(item), _) => has_pointers(item),
            _ => has_pointers(portable),
        }
    }

    /// Whether there is a list or a tensor inside its value, whose items may be in a block.
    fn has_inner_lists(&self) -> bool {
        self.portable().is_some_and(|ty| match ty {
            Portable::List(item) => has_lists(item),
            _ => has_lists(ty),
        })
    }

    /// Whether a reaction that has it as an effect may be lent memory for it.
    pub(super) fn takes_loans(&self, usage: &Usage) -> bool {
        let is_pointer = self.value.as_ref().is_some_and(CType::is_pointer) && !self.member.device;
        usage.loans && self.has_inner_lists() || usage.names_loans && is_pointer
    }

    /// Whether a reaction could otherwise change a value that a reader keeps.
    pub(super) fn needs_unsharing(&self, usage: &Usage) -> bool {
        let has_items = self.has_inner_lists() || self.has_shape(Shape::Owned);
        usage.retains && self.is_rewritten && has_items && !self.is_action() && !self.member.device
    }

    /// Whether what a reaction sets it to must be checked, or made read-only.
    pub(super) fn needs_finishing(&self, usage: &Usage) -> bool {
        let has_work = self.portable().is_some_and(has_enums) || self.has_inner_lists();
        !self.is_action() && (has_work || self.takes_loans(usage))
    }
}

/// The ports of one child that one or more reactions name. A reaction sees only these, so the C
/// compiler rejects the use of a port that it has not declared.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ChildView {
    pub child: usize,
    /// Positions among the class's members.
    pub members: Vec<usize>,
}

impl ChildView {
    /// In order, each once.
    pub(crate) fn all(class: &Class) -> Vec<Self> {
        let reactor = &class.reactor;
        let mut views: Vec<_> =
            reactor.reactions.iter().flat_map(|it| Self::of(class, it.references())).collect();
        views.sort_unstable();
        views.dedup();
        views
    }

    pub(crate) fn of<'r>(
        class: &Class,
        references: impl IntoIterator<Item = &'r Reference>,
    ) -> Vec<Self> {
        let mut ports: Vec<_> = (references.into_iter())
            .filter_map(|reference| match reference.item {
                Item::ChildPort { child, .. } => Some((child, class.member(reference.item)?)),
                _ => None,
            })
            .collect();
        ports.sort_unstable();
        ports.dedup();
        let view = |ports: &[(usize, usize)]| Self {
            child: ports[0].0,
            members: ports.iter().map(|&(_, member)| member).collect(),
        };
        ports.chunk_by(|one, next| one.0 == next.0).map(view).collect()
    }
}

impl Unit<'_> {
    /// The name of a view's field in `self`.
    pub(crate) fn view_field(&self, view: &ChildView) -> String {
        let position = self.child_views.binary_search(view).expect("a known view");
        format!("_lf_{position}_child_{}", self.reactor.children[view.child].name)
    }

    pub(crate) fn view_type(&self, view: &ChildView) -> String {
        format!("{}{}_t", self.prefix, self.view_field(view))
    }

    /// Defines `lf_member_types`, and the layouts that they, the parameters and the state need.
    pub(crate) fn define_member_types(&self, code: &mut Code) {
        code.line("");
        let of_parameters = self
            .reactor
            .parameters
            .iter()
            .filter_map(|parameter| parameter.ty.as_ref()?.portable.as_ref());
        let of_states = self.reactor.states.iter().filter_map(unset_tensors);
        let of_states = of_states.chain(self.saved_pointer_types());
        let on_host = self.members.iter().filter_map(Slots::portable).chain(of_parameters);
        let as_held = self.members.iter().filter_map(|slots| self.layout(slots));
        let mut defined = HashSet::new();
        for layout in on_host.chain(of_states).map(Layout::on_host).chain(as_held) {
            layout.define(code, &mut defined);
        }
        if self.members.is_empty() {
            return;
        }
        if self.members.iter().any(|slots| slots.uses(Encoding::Proto)) {
            code.include("lf_proto.h");
        }
        for slots in &self.members {
            self.define_info(code, slots);
            self.mark_links(code, slots);
        }
        code.block("static const lfrt_type lf_member_types[] = {", "};", |code| {
            for slots in &self.members {
                let (index, (encode, decode)) = (slots.index, self.codec(slots));
                let value = format!("(({}*)0)->value", slots.type_name);
                let memory = match slots.value {
                    Some(_) => format!("sizeof({value}), __alignof__({value})"),
                    None => "0, 1".into(),
                };
                let sharing = if slots.is_rewritten { "NULL" } else { "lf_is_shareable" };
                let copiers = match self.may_be_object(slots) {
                    true => format!("LF_COPIERS({value})"),
                    false => "NULL, NULL".into(),
                };
                code.line(format!(
                    "{{{memory}, {encode}, {decode}, &lf_info_{index}, {copiers}, {sharing}}},"
                ));
            }
        });
    }

    /// Whether its value may need a constructor, and more than its bytes copied.
    pub(crate) fn may_be_object(&self, slots: &Slots) -> bool {
        let is_inline = slots.value.as_ref().is_some_and(|value| !value.is_pointer());
        self.emitter.is_cpp() && is_inline && slots.portable().is_none()
    }

    fn layout<'s>(&self, slots: &Slots<'s>) -> Option<Layout<'s>> {
        let device = self.emitter.dialect.device().filter(|_| slots.member.device);
        Some(Layout::on(device.map(|it| it.memory), slots.portable()?))
    }

    fn define_info(&self, code: &mut Code, slots: &Slots) {
        let (index, needs_tokens) = (slots.index, self.emitter.usage.tokens);
        let start = format!("static const lf_type_info_t lf_info_{index} =");
        let (Some(value), Some(ty)) = (&slots.value, &slots.member.ty) else {
            let fields = "LF_INLINE, 0, 0, NULL, NULL, false, false, false, false, NULL, NULL";
            return code.line(format!("{start} {{{fields}}};"));
        };
        let (storage, element) = match value.shape {
            Shape::Value | Shape::Array(_) => ("LF_INLINE", value.name()),
            Shape::Owned => ("LF_OWNED", value.item.clone()),
            Shape::Borrowed => ("LF_BORROWED", value.item.clone()),
        };
        let has_size = !slots.is_opaque() && !value.is_void();
        let size = if has_size { format!("sizeof({element})") } else { "0".into() };
        let length = match (value.shape, slots.portable()) {
            (Shape::Array(length), _) | (_, Some(&Portable::Array(_, length))) => length,
            _ => 0,
        };
        let layouts = [self.layout(slots), slots.portable().map(Layout::on_host)];
        let layouts = layouts.map(|it| it.map_or("NULL".into(), |it| format!("&{}", it.name())));
        let flags = [slots.copies(), needs_tokens, slots.is_rewritten, slots.member.device];
        let (layouts, flags) = (layouts.join(", "), flags.map(|it| it.to_string()).join(", "));
        let message = match slots.uses(Encoding::Proto) {
            true => format!("&{}__descriptor", proto_function_prefix(&value.item)),
            false => "NULL".into(),
        };
        let fields = format!("{storage}, {size}, {length}, {layouts}, {flags}");
        let mut mask = "NULL".to_string();
        if slots.needs_inspection() {
            mask = format!("&lf_mask_{index}");
            code.line(format!("static lf_mask_t lf_mask_{index};"));
            // The mask of an array is that of one item.
            let (item, mark) = (&value.item, format!("{NATIVE_MARK}{}_{index}", self.id.index()));
            code.at(ty.span, format!("__attribute__((used)) {item}* {mark};"));
            if self.emitter.is_cpp() && has_size && !slots.member.encodes.is_empty() {
                code.at(ty.span, format!("LF_ASSERT_NO_DESTRUCTOR({item});"));
            }
        }
        let definition = format!("{start} {{{fields}, {message}, {mask}}};");
        match slots.portable() {
            Some(_) => code.line(definition),
            None => code.at(ty.span, definition),
        }
    }

    fn mark_links(&self, code: &mut Code, slots: &Slots) {
        let Some(ty) = slots.member.ty.as_ref().filter(|_| !slots.member.links.is_empty()) else {
            return;
        };
        // On a device, an array is behind a pointer.
        let declared =
            if slots.member.device { Some(self.c_type(ty)) } else { slots.value.clone() };
        let name = declared.map_or("void".into(), |it| it.name());
        let mark = format!("{LINK_MARK}{}_{}", self.id.index(), slots.index);
        code.at(ty.span, format!("__attribute__((used)) {name}* {mark};"));
    }

    /// They are in the memory of a run, and a library may stay loaded for the next.
    pub(crate) fn forget_masks(&self, code: &mut Code) {
        for Slots { index, .. } in self.members.iter().filter(|slots| slots.needs_inspection()) {
            code.line(format!("lf_mask_{index}.is_loaded = false;"));
        }
    }

    pub(crate) fn load_masks(&self, code: &mut Code) {
        for Slots { index, .. } in self.members.iter().filter(|slots| slots.needs_inspection()) {
            let file = quote(&mask_file(self.emitter.view, self.id.index(), *index));
            code.line(format!("lf_load_mask(&lf_mask_{index}, {file});"));
        }
    }

    fn codec(&self, slots: &Slots) -> (&'static str, &'static str) {
        match self.emitter.dialect.device() {
            Some(device) if slots.member.device => (device.encode, device.decode),
            _ if slots.uses(Encoding::Proto) => ("lf_encode_proto", "lf_decode_proto"),
            _ if slots.is_action() => ("lf_encode", "lf_decode_payload"),
            _ if slots.has_shape(Shape::Borrowed) => ("lf_encode_borrowed", "lf_decode"),
            _ => ("lf_encode", "lf_decode"),
        }
    }
}

/// The type of a state variable that has tensors, and no value to give them their shapes.
pub(super) fn unset_tensors(state: &State) -> Option<&Portable> {
    state
        .ty
        .as_ref()?
        .portable
        .as_ref()
        .filter(|ty| state.initial.is_none() && has_tensors(ty) && !matches!(ty, Portable::List(_)))
}

/// What protoc-c makes of a message's C name: `foo__bar_baz` for `Foo__BarBaz`.
fn proto_function_prefix(type_name: &str) -> String {
    let mut prefix = String::new();
    let mut follows_word = false;
    for character in type_name.rsplit(' ').next().unwrap_or_default().chars() {
        if follows_word && character.is_ascii_uppercase() {
            prefix.push('_');
        }
        prefix.push(character.to_ascii_lowercase());
        follows_word = !character.is_ascii_uppercase() && character != '_';
    }
    prefix
}
