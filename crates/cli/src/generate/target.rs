//! Where pictures go: files or standard output, and perhaps a contact sheet.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use inkwash_diffusion::jobs::{Flags, Job, Variation};
use inkwash_diffusion::{
    ContactSheet, InputPicture, OutputNames, Picture, PictureFormat, Settings,
};

use crate::failure::{Failure, Result};
use crate::terminal::print_own_text;

pub(crate) enum Files {
    Named(OutputNames),
    StandardOutput(PictureFormat),
}

impl Files {
    pub(super) fn standard_output(flags: &Flags, format: PictureFormat) -> Result<Self> {
        let others = [
            ("count", flags.count() > 1),
            ("vary", !flags.vary.is_empty()),
            ("grid", flags.grid),
            ("json", flags.json),
            ("save-control", flags.save_control),
            ("skip-existing", flags.skip_existing),
        ];
        let problem = match others.into_iter().find(|(_, is_given)| *is_given) {
            Some((name, _)) => format!(
                "standard output holds one picture and no more; give a file, or leave out --{name}"
            ),
            None if io::stdout().is_terminal() => {
                "standard output is a terminal; send it to a file or a program".into()
            }
            None => return Ok(Self::StandardOutput(format)),
        };
        Err(Failure::flag("output", problem))
    }

    /// Checks them, before any work.
    pub(crate) fn named(
        names: OutputNames,
        flags: &Flags,
        grid: bool,
        inputs: &[&Path],
    ) -> Result<Self> {
        if flags.skip_existing && names.is_fresh() {
            let problem = "a fresh name never exists; give --output a file's name";
            return Err(Failure::flag("skip-existing", problem));
        }
        Ok(Self::Named(names.checked(grid, inputs)?))
    }

    /// An empty sheet for so many pictures, if one `is_wanted`.
    pub(crate) fn sheet(&self, is_wanted: bool, pictures: usize) -> Result<Option<ContactSheet>> {
        let (Self::Named(names), true) = (self, is_wanted) else { return Ok(None) };
        ContactSheet::check_count(pictures)?;
        Ok(Some(names.new_sheet()?))
    }
}

/// The place for one job's pictures, which are counted from 0.
pub(crate) struct Target<'a> {
    pub files: &'a mut Files,
    pub sheet: Option<&'a mut ContactSheet>,
    /// With `--vary`, it says which of the files and cells are this job's.
    pub variation: Option<&'a Variation>,
    pub flags: &'a Flags,
}

impl Target<'_> {
    fn number(&self, index: usize) -> usize {
        self.variation.map_or(index, |variation| variation.cell(index, self.flags.count()))
    }

    /// The picture's file, if that is there and is to be left alone.
    pub(super) fn finished(&self, index: usize) -> Option<PathBuf> {
        let (Files::Named(names), number) = (&*self.files, self.number(index)) else { return None };
        (self.flags.skip_existing && names.is_finished(number)).then(|| names.path(number))
    }

    /// Puts a finished file on the sheet.
    pub(super) fn show(&mut self, index: usize, path: &Path) -> Result<()> {
        let cell = self.variation.map(|_| self.number(index));
        let Some(sheet) = &mut self.sheet else { return Ok(()) };
        let settings = Settings::from_png(path)?.map(|settings| settings.to_string());
        let cell = cell.unwrap_or(sheet.next_cell());
        Ok(sheet.put_input(cell, &InputPicture::open(path)?, &settings.unwrap_or_default())?)
    }

    /// Returns the path, unless it went to standard output.
    pub(super) fn save(&mut self, index: usize, picture: &Picture) -> Result<Option<PathBuf>> {
        let number = self.number(index);
        match self.files {
            Files::Named(names) => {
                let path = names.save(number, picture)?;
                if let Some(sheet) = &mut self.sheet {
                    sheet.put(self.variation.map_or(sheet.next_cell(), |_| number), picture)?;
                }
                Ok(Some(path))
            }
            Files::StandardOutput(format) => {
                let mut file = Vec::new();
                picture.write(&mut file, *format).map_err(Failure::Printing)?;
                print_own_text(&file).map(|()| None)
            }
        }
    }

    pub(super) fn format(&self) -> PictureFormat {
        match &*self.files {
            Files::Named(names) => names.format(),
            Files::StandardOutput(format) => *format,
        }
    }

    /// Writes the map of ControlNet number `index` beside the job's first picture, if that is wanted.
    pub(super) fn save_control_map(
        &mut self,
        index: usize,
        map: &Picture,
        job: &Job,
    ) -> Result<Option<PathBuf>> {
        let number = self.number(0);
        let (Files::Named(names), true) = (&mut *self.files, self.flags.save_control) else {
            return Ok(None);
        };
        if !names.is_fresh() {
            let (path, inputs) = (names.control_map(number, index), Vec::from_iter(job.inputs()));
            // This checks that it is none of the inputs.
            OutputNames::new(&path, 1, false, &inputs)?;
        }
        Ok(Some(names.save_control_map(number, index, map)?))
    }
}
