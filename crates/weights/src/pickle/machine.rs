//! Follows a pickle's opcodes, and builds only numbers, text, containers and tensor descriptions.
//!
//! Nothing that a pickle names is ever looked up or called. A call that we do not know becomes an
//! empty table. Objects refer to each other by position, so sharing and cycles cost nothing.

use std::collections::HashMap;

use super::reader::{Reader, malformed};
use crate::Damage;

/// A tensor takes about 20, and a training checkpoint has some thousands.
const MAX_OPERATIONS: u64 = 4_000_000;

pub(super) type Id = usize;

pub(super) enum Object<'a> {
    /// A value that no tensor depends on.
    Other,
    Int(i64),
    Text(&'a [u8]),
    /// A tuple or a list.
    Items(Vec<Id>),
    /// Keys and values in turn: a dictionary, or an instance of some class.
    Table(Vec<Id>),
    /// A class or a function, by its last name.
    Global(&'a [u8]),
    /// The tuple that names a storage.
    Storage(Id),
    /// The arguments from which PyTorch would rebuild a tensor.
    Tensor(Id),
}

/// The key under which an instance's state is kept in its table.
pub(super) const STATE: Id = 0;

pub(super) struct Pickle<'a> {
    pub(super) objects: Vec<Object<'a>>,
    stack: Vec<Id>,
    marks: Vec<usize>,
    memo: HashMap<u64, Id>,
}

impl<'a> Pickle<'a> {
    /// Reads one pickle up to its end, and gives its objects and the outermost of them.
    pub(super) fn read(reader: &mut Reader<'a>) -> Result<(Self, Id), Damage> {
        let (stack, marks, memo) = Default::default();
        let mut pickle = Self { objects: vec![Object::Other], stack, marks, memo };
        for _ in 0..MAX_OPERATIONS {
            match reader.take(1)?[0] {
                b'.' => return pickle.pop().map(|root| (pickle, root)),
                opcode => pickle.step(opcode, reader)?,
            }
        }
        Err(Damage::OverLimit { what: "pickle operations", limit: MAX_OPERATIONS })
    }

    pub(super) fn items(&self, id: Id) -> Option<&[Id]> {
        if let Object::Items(items) = &self.objects[id] { Some(items) } else { None }
    }

    pub(super) fn text(&self, id: Id) -> Option<&'a [u8]> {
        if let Object::Text(text) = self.objects[id] { Some(text) } else { None }
    }

    pub(super) fn global(&self, id: Id) -> Option<&'a [u8]> {
        if let Object::Global(name) = self.objects[id] { Some(name) } else { None }
    }

    pub(super) fn size(&self, id: Id) -> Option<usize> {
        if let Object::Int(number) = self.objects[id] { number.try_into().ok() } else { None }
    }

    fn step(&mut self, opcode: u8, reader: &mut Reader<'a>) -> Result<(), Damage> {
        let object = match opcode {
            b'N' | 0x88 | 0x89 => Object::Other,
            b'G' => reader.take(8).map(|_| Object::Other)?,
            b'K' => Object::Int(reader.number(1)? as i64),
            b'M' => Object::Int(reader.number(2)? as i64),
            b'J' => signed(reader.take(4)?),
            0x8a => signed(reader.counted(1)?),
            0x8b => signed(reader.counted(4)?),
            0x8c | b'U' | b'C' => Object::Text(reader.counted(1)?),
            b'X' | b'T' | b'B' => Object::Text(reader.counted(4)?),
            0x8d | 0x8e | 0x96 => Object::Text(reader.counted(8)?),
            b')' | b']' | 0x8f => Object::Items(Vec::new()),
            b't' | b'l' | 0x91 => Object::Items(self.pop_marked()?),
            0x85..=0x87 => Object::Items(self.pop_many(usize::from(opcode - 0x84))?),
            b'}' => Object::Table(Vec::new()),
            b'd' => Object::Table(self.pop_marked()?),
            b'c' => reader.line().and_then(|_module| reader.line()).map(Object::Global)?,
            0x93 => {
                let name = self.pop_many(2)?[1];
                self.text(name).map_or(Object::Other, Object::Global)
            }
            b'Q' => Object::Storage(self.pop()?),
            0x81 => self.pop_many(2).map(|_| Object::Table(Vec::new()))?,
            0x92 => self.pop_many(3).map(|_| Object::Table(Vec::new()))?,
            b'R' => {
                let call = self.pop_many(2)?;
                self.call(call[0], call[1]).unwrap_or(Object::Table(Vec::new()))
            }
            _ => return self.rearrange(opcode, reader),
        };
        self.stack.push(self.objects.len());
        self.objects.push(object);
        Ok(())
    }

    /// The opcodes that make no new object.
    fn rearrange(&mut self, opcode: u8, reader: &mut Reader<'a>) -> Result<(), Damage> {
        match opcode {
            0x80 => _ = reader.take(1)?,
            0x95 => _ = reader.take(8)?,
            b'(' => self.marks.push(self.stack.len()),
            b'0' => _ = self.pop()?,
            b'1' => _ = self.pop_marked()?,
            b'2' => self.stack.push(self.top()?),
            b'q' => _ = self.memo.insert(reader.number(1)?, self.top()?),
            b'r' => _ = self.memo.insert(reader.number(4)?, self.top()?),
            0x94 => _ = self.memo.insert(self.memo.len() as u64, self.top()?),
            b'h' | b'j' => {
                let known = self.memo.get(&reader.number(if opcode == b'h' { 1 } else { 4 })?);
                self.stack.push(*known.ok_or_else(|| malformed("it refers to nothing"))?);
            }
            b'a' | b'e' | 0x90 | b's' | b'u' | b'b' => {
                let added = match opcode {
                    b'a' => self.pop_many(1)?,
                    b's' => self.pop_many(2)?,
                    b'b' => vec![STATE, self.pop()?],
                    _ => self.pop_marked()?,
                };
                let top = self.top()?;
                match (&mut self.objects[top], opcode) {
                    (Object::Table(old), b's' | b'u' | b'b')
                    | (Object::Items(old), b'a' | b'e' | 0x90) => old.extend(added),
                    _ => {}
                }
            }
            _ => return Err(malformed(format!("it has the unknown opcode {opcode:#04x}"))),
        }
        Ok(())
    }

    /// What stands for the result of one of PyTorch's functions.
    fn call(&self, mut function: Id, mut arguments: Id) -> Option<Object<'a>> {
        if self.global(function)?.starts_with(b"_rebuild_from_type") {
            let &[inner, _, passed, ..] = self.items(arguments)? else { return None };
            (function, arguments) = (inner, passed);
        }
        match self.global(function)? {
            b"_rebuild_tensor" | b"_rebuild_tensor_v2" | b"_rebuild_tensor_v3" => {
                Some(Object::Tensor(arguments))
            }
            b"_rebuild_parameter" | b"_rebuild_parameter_with_state" => {
                match self.objects[*self.items(arguments)?.first()?] {
                    Object::Tensor(arguments) => Some(Object::Tensor(arguments)),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn top(&self) -> Result<Id, Damage> {
        self.stack.last().copied().ok_or_else(empty_stack)
    }

    fn pop(&mut self) -> Result<Id, Damage> {
        self.stack.pop().ok_or_else(empty_stack)
    }

    fn pop_many(&mut self, count: usize) -> Result<Vec<Id>, Damage> {
        let start = self.stack.len().checked_sub(count).ok_or_else(empty_stack)?;
        Ok(self.stack.split_off(start))
    }

    fn pop_marked(&mut self) -> Result<Vec<Id>, Damage> {
        let count = self.marks.pop().and_then(|mark| self.stack.len().checked_sub(mark));
        self.pop_many(count.ok_or_else(empty_stack)?)
    }
}

fn empty_stack() -> Damage {
    malformed("it takes a value that it never made")
}

/// A little-endian number in two's complement.
fn signed(bytes: &[u8]) -> Object<'static> {
    let mut wide = [if bytes.last().is_some_and(|last| *last >= 0x80) { 0xff } else { 0 }; 8];
    let Some(low) = wide.get_mut(..bytes.len()) else { return Object::Other };
    low.copy_from_slice(bytes);
    Object::Int(i64::from_le_bytes(wide))
}
