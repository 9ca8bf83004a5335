//! Many pictures on one, with none of them held in memory.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::encode::Encoder;
use crate::{Error, Picture, Result};

/// Pictures in rows, as near a square as they fill, with the first one's settings.
///
/// Their pixels wait in a nameless file, so a sheet of any size takes the memory of one line.
#[derive(Debug)]
pub struct ContactSheet {
    folder: PathBuf,
    pixels: File,
    cells: Vec<Cell>,
    settings: String,
}

#[derive(Clone, Copy, Debug)]
struct Cell {
    /// In the file of pixels.
    start: u64,
    width: usize,
    height: usize,
    channels: usize,
}

impl Cell {
    fn start_of_line(self, y: usize) -> u64 {
        self.start + (y * self.width * self.channels) as u64
    }
}

impl ContactSheet {
    /// An empty sheet. Until it is dropped, each pixel takes three or four bytes on `folder`'s disk.
    pub fn in_folder(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        let pixels = tempfile::tempfile_in(folder).map_err(|cause| Error::write(folder, cause))?;
        Ok(Self { folder: folder.into(), pixels, cells: Vec::new(), settings: String::new() })
    }

    /// Puts `picture` in the next cell. Cells have the size of the largest, and are white.
    pub fn add(&mut self, picture: &Picture) -> Result<()> {
        let start = self.cells.last().map_or(0, |last| last.start_of_line(last.height));
        (self.pixels.seek(SeekFrom::Start(start)))
            .and_then(|_| self.pixels.write_all(&picture.levels()))
            .map_err(|cause| Error::write(&self.folder, cause))?;
        if self.cells.is_empty() {
            self.settings = picture.settings().into();
        }
        let (width, height) = (picture.width(), picture.height());
        self.cells.push(Cell { start, width, height, channels: picture.channels() });
        Ok(())
    }

    /// Writes the sheet as a PNG, with alpha if any picture has it. One with no pictures is an error.
    pub fn write_png(&mut self, writer: impl Write) -> io::Result<()> {
        let count = self.cells.len();
        if count == 0 {
            return Err(io::Error::other("the contact sheet has no pictures"));
        }
        let largest = |side: fn(&Cell) -> usize| self.cells.iter().map(side).fold(0, usize::max);
        let (width, height) = (largest(|cell| cell.width), largest(|cell| cell.height));
        let (columns, channels) = (count.div_ceil(count.isqrt()), largest(|cell| cell.channels));
        let size = [columns * width, count.div_ceil(columns) * height];
        let encoder = Encoder { size, channels, settings: &self.settings, dpi: None };
        let mut png = encoder.start_png(writer)?;
        let mut stream = png.stream_writer()?;
        let (mut line, mut stored) = (vec![0; columns * width * channels], Vec::new());
        for (row, y) in
            self.cells.chunks(columns).flat_map(|row| (0..height).map(move |y| (row, y)))
        {
            line.fill(u8::MAX);
            let places = row.iter().zip(line.chunks_mut(width * channels));
            for (cell, place) in places.filter(|(cell, _)| y < cell.height) {
                self.pixels.seek(SeekFrom::Start(cell.start_of_line(y)))?;
                stored.resize(cell.width * cell.channels, 0);
                self.pixels.read_exact(&mut stored)?;
                for (place, pixel) in place.chunks_mut(channels).zip(stored.chunks(cell.channels)) {
                    place[..cell.channels].copy_from_slice(pixel);
                }
            }
            stream.write_all(&line)?;
        }
        stream.finish()?;
        Ok(png.finish()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pictures_fill_rows_and_the_rest_is_white() {
        let folder = tempfile::tempdir().unwrap();
        let mut sheet = ContactSheet::in_folder(folder.path()).unwrap();
        assert!(sheet.write_png(io::sink()).is_err());
        let (wide, tall, dot) = ([2, 1], [1, 2], [1, 1]);
        for (i, [width, height]) in [wide, tall, dot, dot, wide].into_iter().enumerate() {
            let level = |at: usize| (10 * i + at) as f32 / 127.5 - 1.0;
            let values = Vec::from_iter((0..width * height).map(level));
            sheet.add(&Picture::from_values(width, height, &values, String::new())).unwrap();
        }
        let mut file = Vec::new();
        sheet.write_png(&mut file).unwrap();
        let sheet = image::load_from_memory(&file).unwrap().into_luma8();
        const W: u8 = u8::MAX;
        let expected = [[0, 1, 10, W, 20, W], [W, W, 11, W, W, W], [30, W, 40, 41, W, W], [W; 6]];
        assert_eq!((sheet.width(), &sheet.as_raw()[..]), (6, expected.as_flattened()));
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }

    #[test]
    fn one_picture_with_alpha_gives_the_sheet_alpha() {
        let folder = tempfile::tempdir().unwrap();
        let mut sheet = ContactSheet::in_folder(folder.path()).unwrap();
        for values in [&[-1.0; 3][..], &[1.0, -1.0, -1.0, 0.0]] {
            sheet.add(&Picture::from_values(1, 1, values, String::new())).unwrap();
        }
        let mut file = Vec::new();
        sheet.write_png(&mut file).unwrap();
        assert_eq!(
            image::load_from_memory(&file).unwrap().as_bytes(),
            [0, 0, 0, 255, 255, 0, 0, 128]
        );
    }
}
